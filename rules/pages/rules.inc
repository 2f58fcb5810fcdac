// One line for each rule of this folder: causes that no model or data can show, so that they have only a page.
