"""The report's plan, cell.html in a real browser, and the DXF: what they show, and that names stay text."""

import io
import json
import os
import shutil

import ezdxf
import numpy as np
import pytest
from cell.booms import BOOM, boom, curtain, run
from estop.test_command import Page
from matplotlib.figure import Figure
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.ui import Select, WebDriverWait

import vtm_bullet as vtm
from vtm_bullet._estop.report import plan
from vtm_bullet._estop.report.layout import layout_of

NAME = "</script><b>Tür</b> 軸 &amp; $x$ %%c ^J \\U+0041 <img src=x onerror=alert(1)>"
SHORT = [{"to": [0.0], "acceleration": 3.0}, {"to": [0.3]}]
pytestmark = pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my cell")
    drawn = '<visual><geometry><mesh filename="meshes/gone.stl"/></geometry></visual><collision>'
    zones = {f"zone {NAME}": {"type": "box", "center": (0, 2, 0.5), "size": (1, 1, 1)}}
    study = boom(
        folder,
        urdf=BOOM.replace("<collision>", drawn),
        program={"keep_out": zones},
        safeguards={NAME: curtain(1.7, hazard="program"), "far": curtain(-4.0)},
        report={"customer": NAME, "serial_number": 42, "revision": "B"},
    )
    found = run(study)
    vtm.write_estop_report(found, folder)
    return folder, found


def test_the_report_opens_with_the_plan_and_names_no_folder(written):
    folder, found = written
    page = Page(folder / "report.html")
    assert (
        f"Customer: {NAME}" in page.text and "Serial number: 42" in page.text and "Revision: B" in page.text
    )
    assert page.text.index("Floor plan") < page.text.index("Checks") and "13855:2024" in page.text
    assert all(each in page.pictures[0] for each in (f"{NAME} ✗", f"zone {NAME}", "far", "envelope", "reach"))
    assert page.tags["script"] == 0
    assert any(str(folder) in note for note in found.notes) and "gone.stl" in page.text
    for name in ("report.html", "results.json", "stops.csv", "cell.html"):
        assert folder.name not in (folder / name).read_text(encoding="utf-8")


def test_names_stay_text_in_the_dxf(written):
    folder, found = written
    drawing = ezdxf.readfile(vtm.export_envelope(found, folder / "plan.dxf"))
    assert not drawing.audit().has_errors
    shown = {ezdxf.decode_dxf_unicode(each.plain_text()) for each in drawing.modelspace().query("TEXT")}
    assert shown == {NAME, f"{NAME}: required", f"zone {NAME}", "far", "far: required"}
    assert [each.dxf.color for each in drawing.modelspace().query('*[layer=="safeguards"]')] == [1, 256]


@pytest.fixture
def browser(tmp_path):
    programs = shutil.which("chromium"), shutil.which("chromedriver")
    if not all(programs):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            "Chromium and its driver are needed."
        )
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    flags = "headless disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
    flags += " use-angle=swiftshader enable-unsafe-swiftshader window-size=900,700"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in [*flags.split(), f"user-data-dir={tmp_path}", "host-resolver-rules=MAP * ~NOTFOUND"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


def test_the_cell_turns_zooms_and_slides_with_no_network(written, browser, tmp_path):
    alone = shutil.copy(written[0] / "cell.html", tmp_path / "alone.html")
    browser.get(alone.as_uri())
    WebDriverWait(browser, 60).until(lambda _: browser.find_elements("css selector", "body[data-drawn]"))
    view = browser.find_element("id", "view")

    def picture():
        return np.asarray(Image.open(io.BytesIO(view.screenshot_as_png)).convert("RGB"), dtype=int)[:, 300:]

    def changes(act):
        before = picture()
        act()
        WebDriverWait(browser, 20, 0.1).until(
            lambda _: (np.abs(picture() - before).max(axis=2) > 30).mean() > 1e-3
        )

    legend = [
        each.get_attribute("textContent") for each in browser.find_elements("css selector", ".legendtext")
    ]
    assert {f"{NAME} ✗", f"zone {NAME}", "envelope", "reach"} <= {*legend}
    assert NAME in browser.find_element("tag name", "header").text and not browser.find_elements(
        "tag name", "img"
    )
    stops = Select(browser.find_element("id", "stop"))
    assert stops.options[0].text.startswith("✗ c1-")
    stops.select_by_visible_text("The whole program")
    changes(lambda: browser.find_element("id", "slider").send_keys(webdriver.Keys.END))
    assert browser.find_element("id", "time").text == f"{1000 * written[1].cycle_time:.0f} ms"
    below_the_legend = view, 0, view.size["height"] // 3
    turning = webdriver.ActionChains(browser).move_to_element_with_offset(*below_the_legend)
    changes(turning.click_and_hold().move_by_offset(120, 20).release().perform)
    origin = ScrollOrigin.from_element(*below_the_legend)
    changes(webdriver.ActionChains(browser).scroll_from_origin(origin, 0, -300).perform)
    assert [each for each in browser.get_log("browser") if each["level"] == "SEVERE"] == []
    events = (json.loads(each["message"])["message"] for each in browser.get_log("performance"))
    asked = [
        each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"
    ]
    assert [url for url in asked if not url.startswith(("data:", "chrome"))] == [alone.as_uri()]


@pytest.mark.parametrize(
    "zone",
    [
        {"type": "plane", "point": (9, 0, 0), "normal": (-1, 0, 0)},
        {"type": "plane", "point": (4, 4, 4), "normal": (-1, -1, -1)},
        {"type": "plane", "point": (0, 0, 1100), "normal": (0, 0, -1)},
        {"type": "box", "center": (0, -30, 0), "size": (90, 50, 2)},
        {"type": "sphere", "center": (-50, 0, 0), "radius": 45},
    ],
)
def test_every_zone_is_in_a_picture(tmp_path, monkeypatch, zone):
    drawn: list[Figure] = []
    monkeypatch.setattr(plan, "svg_text", lambda figure, _: drawn.append(figure))
    layout = layout_of(run(boom(tmp_path, program={"moves": SHORT, "keep_out": {"fence": zone}})))
    plan.floor_plan(layout), plan.side_view(layout)
    shown = [axes for figure in drawn for axes in figure.axes if axes.texts]
    assert shown
    for axes in shown:
        assert axes.bbox.contains(*axes.transData.transform(axes.texts[0].xy))
        assert axes.patches[-1].contains_point(axes.transData.transform(axes.texts[0].xy), radius=0)
