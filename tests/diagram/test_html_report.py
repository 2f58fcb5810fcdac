"""--report x.html, in headless Chromium."""

import json
import shutil

import numpy as np
import pytest
from command import tqlint
from diagram_support import BROKEN, DAMAGED, HOSTILE_NAMES, UNROLLED, chain, renamed
from graphs import Graph
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

CHOSEN_NODE_IS_IN_SIGHT = """() => {
  const node = document.querySelector("#diagram .chosen").getBoundingClientRect();
  return !!document.elementFromPoint(node.x + node.width / 2, node.y + node.height / 2)?.closest("#diagram .chosen");
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Runs tqlint and opens its page. Any script error, dialog or request for another file fails the test."""
    page = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
    path = tmp_path / "r.html"
    troubles = []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == path.as_uri() or troubles.append(request.url))

    def run_and_open(*arguments):
        run = tqlint(*arguments, "--report", path)
        page.goto(path.as_uri())
        return run, page

    yield run_and_open
    page.close()
    assert not troubles


def column(page, number):
    return page.locator(f"#layers td:nth-child({number})").all_text_contents()


def test_verdict_and_findings(visit):
    run, page = visit(BROKEN)
    assert page.text_content("#verdict").startswith("failed")
    assert sorted(page.locator(".finding code").all_text_contents()) == sorted(f["rule"] for f in run.findings())
    assert all(finding["message"] in page.text_content("#findings") for finding in run.findings())
    assert page.is_hidden("#layers") and page.is_hidden("#depth")


def test_clicking_a_finding_shows_its_node(visit):
    run, page = visit(BROKEN)
    for finding in run.findings():
        page.evaluate("document.getElementById('diagram').scrollTo(0, 1e6)")
        page.locator(".finding", has_text=finding["message"]).locator("button").click()
        assert page.get_attribute("#diagram .chosen", "id") == "op_{subgraph}_{operator}".format(**finding["location"])
        assert page.evaluate(CHOSEN_NODE_IS_IN_SIGHT)


def test_pan_and_zoom(visit):
    _, page = visit(BROKEN)
    picture, pane = page.locator("#diagram svg"), page.locator("#diagram").bounding_box()
    start = picture.bounding_box()
    page.mouse.move(pane["x"] + 200, pane["y"] + 300)
    page.mouse.down()
    page.mouse.move(pane["x"] + 200, pane["y"] + 200, steps=4)
    page.mouse.up()
    assert picture.bounding_box()["y"] == pytest.approx(start["y"] - 100, abs=2)

    page.click("#zoom-in")
    assert picture.bounding_box()["width"] == pytest.approx(start["width"] * 1.3, abs=1)
    page.hover("#diagram")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.locator("#diagram").evaluate("() => new Promise(requestAnimationFrame)")
    assert picture.bounding_box()["width"] > start["width"] * 1.5
    page.click("#zoom-fit")
    assert picture.bounding_box()["height"] <= pane["height"]


def test_layers_sort_by_number(visit):
    run, page = visit(*DAMAGED)
    totals = [layer["sqnr_db"] for layer in run.report["layers"]]
    for descending in (False, True):
        page.click("#layers th:has-text('Total')")
        shown = [float(text.removesuffix(" dB")) for text in column(page, 8)]
        assert shown == pytest.approx(sorted(totals, reverse=descending), abs=0.06)


def test_the_depth_chart_chooses_a_layer(visit):
    run, page = visit(*DAMAGED)
    assert page.locator("#depth circle").count() == len(run.report["layers"])
    page.locator("#depth .column").nth(1).click()
    assert page.get_attribute("#layers .chosen .name", "title") == run.report["layers"][1]["tensor"]
    assert page.text_content("#detail-title").startswith(run.report["layers"][1]["type"])


def test_a_folded_layer_is_unfolded_to_be_shown(visit):
    run, page = visit(*UNROLLED)
    layer = next(
        layer for layer in run.report["layers"][150:] if not page.locator(f"#op_0_{layer['source_operator']}").count()
    )
    page.click(f"#layers tr[data-node=op_0_{layer['source_operator']}]")
    assert page.get_attribute("#diagram .chosen", "id").startswith("fold_")
    page.click("#detail-show")
    assert page.get_attribute("#diagram .chosen", "id") == f"op_0_{layer['source_operator']}"
    assert page.evaluate(CHOSEN_NODE_IS_IN_SIGHT)


def test_histogram_and_channels_agree_with_numpy(visit, tmp_path):
    arguments = chain(tmp_path / "m.tflite", ["relu"], {0: "RELU"})
    samples = np.load(arguments[2]) * np.float32([100, 30, 10, 0.1])
    np.save(arguments[2], samples)
    run, page = visit(*arguments)
    values = np.maximum(samples, 0)
    (layer,) = json.loads(page.text_content("#data"))["layers"]
    counts, _ = np.histogram(values, 64)
    assert layer["values"]["bins"] == counts.tolist()
    ranges = np.stack([values.min(axis=0), values.max(axis=0)], axis=1)
    np.testing.assert_allclose(layer["values"]["channels"]["bars"], ranges, rtol=1e-4)
    assert layer["grid"]["scale"] == pytest.approx(run.report["layers"][0]["scale"])

    assert page.locator("#histogram .bar").count() == np.count_nonzero(counts)
    assert page.locator("#channels .bar.harmed").text_content().startswith("channel 3:")
    assert "fewer than 4 steps (orange): 1 of 4" in page.text_content("#channels-caption")


@pytest.mark.parametrize(("shape", "axis"), [([1, 3, 5, 5], 1), ([1, 5, 5, 3], 3), ([1, 5, 5, 5], 3), ([1, 300], 1)])
def test_channels_lie_along_the_likely_axis(visit, tmp_path, shape, axis):
    graph = Graph()
    graph.op("ABS", [graph.input(shape)], graph.output(shape=shape))
    (tmp_path / "m.tflite").write_bytes(graph.build())
    samples = np.random.default_rng(0).random([8, *shape[1:]], np.float32)
    np.save(tmp_path / "x.npy", samples)
    _, page = visit(tmp_path / "m.tflite", "--data", tmp_path / "x.npy")
    channels = json.loads(page.text_content("#data"))["layers"][0]["values"]["channels"]
    bars = np.moveaxis(samples, axis, 0).reshape(shape[axis] // channels["perBar"], -1)
    np.testing.assert_allclose(channels["bars"], np.stack([bars.min(axis=1), bars.max(axis=1)], axis=1), rtol=1e-4)
    assert f"along axis {axis}" in page.text_content("#channels-caption")


def test_the_charts_follow_the_window(visit):
    _, page = visit(*DAMAGED)
    for width in (1, 400):
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("() => new Promise(requestAnimationFrame)")
    assert 300 < page.locator("#depth circle").last.bounding_box()["x"] < 400
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_every_layer_can_be_chosen(visit, tmp_path):
    """Among them float layers, and ones whose values are all zero."""
    arguments = chain(tmp_path / "m.tflite", "abcde", {1: "SIN", 2: "ABS", 3: "NEG", 4: "RELU"})
    run, page = visit(*arguments, "--allow", "float")
    assert "float32" in column(page, 4)
    for row in page.locator("#layers tbody tr").all():
        row.click()
        assert page.locator("#histogram .bar").count() > 0 and page.locator("#channels .bar").count() == 4
    assert len(column(page, 1)) == len(run.report["layers"])


def test_names_stay_text(visit, tmp_path):
    _, page = visit(*chain(tmp_path / "<i>&lt;.tflite", [name for name, _ in HOSTILE_NAMES]))
    assert page.text_content("h1").endswith("<i>&lt;.tflite")
    for row, (_, shown) in zip(page.locator("#layers tbody tr").all(), HOSTILE_NAMES, strict=True):
        row.click()
        assert page.text_content("#detail-title") == f"TANH {shown}"
    assert page.locator("script").count() == 2 and page.locator("img, i").count() == 0

    _, page = visit(renamed(BROKEN, tmp_path / "m.tflite", b"</script></template><img src=x onerror=alert(1)>/x"))
    assert "<img src=x" in page.text_content("#findings") and page.locator("img").count() == 0


def test_a_baseline_marks_old_findings_and_lists_changes(visit, tmp_path):
    tqlint(*DAMAGED, "--report", tmp_path / "old.json")
    _, page = visit(*DAMAGED, "--input-type", "uint8", "--baseline", tmp_path / "old.json")
    assert "in the baseline" in page.text_content("#findings") and "in the baseline" in page.text_content("#diagram")
    assert page.locator("#changes-section tr", has_text="uint8").first.is_visible()


def test_an_unreadable_model_gives_its_error(visit, tmp_path):
    (tmp_path / "m.tflite").write_bytes(BROKEN.read_bytes()[:100])
    run, page = visit(tmp_path / "m.tflite")
    assert run.report["error"] in page.text_content("#verdict") and page.is_hidden("#diagram")
