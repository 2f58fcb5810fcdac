"""--report x.html, in headless Chromium."""

import json
import re
import shutil

import numpy as np
import pytest
from command import tqlint
from diagram_support import BROKEN, DAMAGED, HOSTILE_NAMES, LOOP, SENSOR, chain, renamed, residual_blocks
from graphs import Graph
from paths import FIXTURES
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

CHOSEN_NODE_IS_IN_SIGHT = """() => {
  const node = document.querySelector("#diagram .chosen").getBoundingClientRect();
  return !!document.elementFromPoint(node.x + node.width / 2, node.y + node.height / 2)?.closest("#diagram .chosen");
}"""


@pytest.fixture(scope="module")
def tab():
    """One serves all the tests, since each takes a process of its own to start."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET).new_page(offline=True)


@pytest.fixture
def visit(tab, tmp_path):
    """Runs tqlint and opens its page. Any script error, dialog or request for another file fails the test."""
    tab.set_viewport_size({"width": 1400, "height": 900})
    tab.emulate_media(color_scheme="light")
    path = tmp_path / "r.html"
    troubles = []
    listeners = {
        "pageerror": lambda error: troubles.append(error),
        "console": lambda message: troubles.append(message.text),
        "dialog": lambda dialog: (troubles.append(dialog.message), dialog.dismiss()),
        "request": lambda request: request.url == path.as_uri() or troubles.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def run_and_open(*arguments):
        run = tqlint(*arguments, "--report", path)
        tab.goto(path.as_uri())
        return run, tab

    yield run_and_open
    tab.evaluate("() => new Promise(requestAnimationFrame)")  # Lets late events arrive.
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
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
        assert finding["message"] in page.text_content("#diagram .chosen title")
        assert page.evaluate(CHOSEN_NODE_IS_IN_SIGHT)


def test_pan_and_zoom(visit):
    _, page = visit(BROKEN)
    page.locator("#zoom-in").click(click_count=2)
    page.locator("#diagram").scroll_into_view_if_needed()
    page.evaluate("document.getElementById('diagram').scrollTo(0, 0)")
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
        shown = [float(text.removesuffix(" dB")) for text in column(page, 8) if text]
        assert shown == pytest.approx(sorted(totals, reverse=descending), abs=0.06)


def test_the_header_gives_the_figure_that_failed(visit):
    run, page = visit(*SENSOR)
    (output,) = run.report["outputs"]
    assert page.text_content("h1") == "sensor.tflite"
    assert page.text_content("#summary .command").endswith(" ".join(run.report["next"]))
    assert f"{output['centred_sqnr_db']:.1f} dB" in page.text_content("header")
    assert f"{output['sqnr_db']:.1f} dB" not in page.text_content("header") + page.text_content(
        "#diagram .node[id^=output]"
    )


def test_repairs_are_on_the_first_screen(visit):
    run, page = visit(LOOP, "--fix")
    assert run.report["fixes"] and all(fix["message"] in page.text_content("#fixes") for fix in run.report["fixes"])
    assert page.locator("#fixes").bounding_box()["y"] < 400


def test_scales_have_all_their_digits(visit):
    run, page = visit(*DAMAGED)
    shown = [np.float32(text) for text in page.locator("#layers td code").all_text_contents()]
    assert shown == [np.float32(row["scale"]) for row in run.report["inputs"] + run.report["layers"]]
    shown = [np.float32(text) for text in re.findall(r"scale (\S+),", page.text_content("[data-title=Interface]"))]
    assert shown == [np.float32(row["scale"]) for row in run.report["inputs"] + run.report["outputs"]]


def test_damage_and_its_cause_are_one_block(visit):
    _, page = visit(*SENSOR)
    assert page.locator(".cause").count() == 1 and "See concat-range" not in page.text_content(".cause")
    assert page.locator(".cause code").all_text_contents() == ["concat-range", "accuracy-loss"]


def test_no_line_breaks_inside_a_flag(visit):
    _, page = visit(*SENSOR)
    page.set_viewport_size({"width": 390, "height": 800})
    boxes = page.eval_on_selector_all(".flag", "flags => flags.map((flag) => flag.getClientRects().length)")
    assert set(boxes) == {1} and "--fix" in page.locator(".command .flag").all_text_contents()


def test_a_finding_opens_the_tensor_that_it_blames(visit):
    folder = FIXTURES / "fashion"
    run, page = visit(folder / "uneven_channels.tflite", *DAMAGED[1:])
    (finding,) = run.findings("channel-range")
    page.click("#layers tbody tr:last-child")
    page.locator(".finding", has_text=finding["message"]).locator("button").click()
    assert page.get_attribute("#layers .chosen .name", "title") == finding["location"]["tensor"]
    assert page.get_attribute("#layers .chosen", "data-node") != "op_0_{operator}".format(**finding["location"])

    _, page = visit(*SENSOR)
    assert page.text_content("#detail-title") == "input x" and page.locator("#channels .bar").count() == 4


@pytest.mark.parametrize("width", [1400, 390])
def test_a_click_on_a_dot_of_the_chart_chooses_its_layer(visit, width):
    folder = FIXTURES / "pytorch"
    run, page = visit(folder / "vit.tflite", "--data", folder / "vit_calib.npz", "--samples", 4, "--force")
    page.set_viewport_size({"width": width, "height": 900})
    page.locator("#depth").scroll_into_view_if_needed()
    layers = [layer for layer in run.report["layers"] if "local_sqnr_db" in layer]
    assert page.locator("#depth circle").count() == len(layers)
    for index in sorted(range(len(layers)), key=lambda index: layers[index]["local_sqnr_db"])[:4]:
        dot = page.locator("#depth circle").nth(index).bounding_box()
        page.mouse.click(dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2)
        assert page.get_attribute("#layers .chosen .name", "title") == layers[index]["tensor"]


def test_a_layer_is_found_by_name(visit, tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).standard_normal((40, 4), np.float32))
    for data in ([], ["--data", tmp_path / "x.npy"]):
        _, page = visit(residual_blocks(tmp_path / "m.tflite", 30), *data)
        page.fill("#search input", "BLOCK_17/step")
        page.press("#search input", "Enter")
        assert page.text_content("#search output") == "2 of 4: net/block_17/step_1"
        assert page.get_attribute("#diagram .chosen", "id") == "op_0_86" and page.evaluate(CHOSEN_NODE_IS_IN_SIGHT)
        assert page.locator("#layers tbody tr:visible").count() == (4 if data else 0)
        page.fill("#search input", "nowhere")
        assert page.text_content("#search output") == "No layer has that name."


def test_a_click_opens_folded_blocks_and_a_view_opens_loops(visit, tmp_path):
    _, page = visit(residual_blocks(tmp_path / "m.tflite", 30))
    page.click("#fold_0_5_149")
    assert page.get_attribute("#diagram .chosen", "id") == "op_0_5" and page.input_value("#view") == "Every layer"
    _, page = visit(LOOP)
    page.select_option("#view", "Every operator")
    assert page.locator("#op_2_9").count() == 1


def test_the_theme_follows_the_system(visit):
    _, page = visit(*DAMAGED)

    def lightness(selector, style):
        colour = page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{style}")
        return np.mean([int(part) for part in re.findall(r"\d+", colour)[:3]])

    for scheme, sign in (("light", 1), ("dark", -1)):
        page.emulate_media(color_scheme=scheme)
        assert sign * (lightness("body", "backgroundColor") - lightness("h1", "color")) > 150
        assert sign * (lightness("#op_0_0 path", "fill") - lightness("#op_0_0 text", "fill")) > 150


@pytest.mark.parametrize(
    "arguments", [[*SENSOR, "--fix", "--move-normalization", "--target", "micro"], DAMAGED], ids=["fixed", "damaged"]
)
def test_the_page_fits_a_phone(visit, arguments):
    _, page = visit(*arguments)
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for title, button in (("#diagram-section h2", "#zoom-fit"), ("#detail-title", "#histogram-caption")):
        above, below = page.locator(title).bounding_box(), page.locator(button).bounding_box()
        assert above["width"] > 200 and above["y"] + above["height"] <= below["y"]


def test_histogram_and_channels_agree_with_numpy(visit, tmp_path):
    arguments = chain(tmp_path / "m.tflite", ["relu"], {0: "RELU"})
    samples = np.load(arguments[2]) * np.float32([100, 30, 10, 0.1])
    np.save(arguments[2], samples)
    run, page = visit(*arguments)
    values = np.maximum(samples, 0)
    _, layer = json.loads(page.text_content("#data"))["layers"]
    counts, _ = np.histogram(values, 64)
    assert layer["values"]["bins"] == counts.tolist()
    ranges = np.stack([values.min(axis=0), values.max(axis=0)], axis=1)
    np.testing.assert_allclose(layer["values"]["channels"]["bars"], ranges, rtol=1e-4)
    assert layer["grid"]["scale"] == pytest.approx(run.report["layers"][0]["scale"])

    page.click("#layers tbody tr:last-child")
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
    channels = json.loads(page.text_content("#data"))["layers"][1]["values"]["channels"]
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
    assert len(column(page, 1)) == len(run.report["inputs"] + run.report["layers"])


def test_names_stay_text(visit, tmp_path):
    _, page = visit(*chain(tmp_path / "<i>&lt;.tflite", [name for name, _ in HOSTILE_NAMES]))
    assert page.text_content("h1").endswith("<i>&lt;.tflite")
    for row, (_, shown) in zip(page.locator("#layers tbody tr").all()[1:], HOSTILE_NAMES, strict=True):
        row.click()
        assert page.text_content("#detail-title") == f"TANH {shown}"
    assert page.locator("script").count() == 2 and page.locator("img, i").count() == 0

    _, page = visit(renamed(BROKEN, tmp_path / "m.tflite", b"</script></template><img src=x onerror=alert(1)>/x"))
    assert "<img src=x" in page.text_content("#findings") and page.locator("img").count() == 0


def test_a_baseline_marks_old_findings_and_lists_changes(visit, tmp_path):
    tqlint(*DAMAGED, "--report", tmp_path / "old.json")
    _, page = visit(*DAMAGED, "--input-type", "uint8", "--baseline", tmp_path / "old.json")
    assert "in the baseline" in page.text_content("#findings") and "in the baseline" in page.text_content("#diagram")
    assert page.locator("[data-title=Changes] tr", has_text="uint8").first.is_visible()


def test_an_unreadable_model_gives_its_error(visit, tmp_path):
    (tmp_path / "m.tflite").write_bytes(BROKEN.read_bytes()[:100])
    run, page = visit(tmp_path / "m.tflite")
    assert run.report["error"] in page.text_content("#verdict") and page.is_hidden("#diagram")
