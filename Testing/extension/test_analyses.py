"""The Analyses tab."""

import csv

import numpy as np
import pytest
import slicer
from PySide6 import QtTest

from cephmark.landmarks import editing
from cephmark.landmarks.catalogue import INDEX
from cephmark.landmarks.markups import write_markups
from cephmark.landmarks.planes import midsagittal_plane
from slicer_host.heads import true_points
from slicer_host.user import FLIP, User, add_volume, cells_by_name, drawn_lps

VALUE, NORM, Z, REVIEWED, MEANING = range(1, 6)


@pytest.fixture
def ui(user, case):
    return user.open_tab("analyses").ui


def value(ui, name):
    return float(cells_by_name(ui.resultTable)[name][VALUE].split()[0].rstrip("°"))


def select(ui, name):
    ui.resultTable.selectRow(list(cells_by_name(ui.resultTable)).index(name))


def sna(points):
    s, n, a = midsagittal_plane(points.positions_lps).project(np.array([points[label] for label in ("S", "N", "A")]))
    return np.degrees(np.arccos((s - n) @ (a - n) / np.linalg.norm(s - n) / np.linalg.norm(a - n)))


def test_the_table_and_the_drawing_follow_a_drag_before_it_ends(slice_view, user, case, ui):
    user.bench.review.go_to(INDEX["A"])
    select(ui, "SNA")
    before = value(ui, "SNA")
    slice_view.node.JumpSliceByCentering(*case.world_ras(case.points["A"]))
    slice_view.window.Render()
    start = slice_view.pixel_of(case.world_ras(case.points["A"]))
    for event, offset in (("MouseMove", 0), ("LeftButtonPress", 0), ("MouseMove", 6)):
        slice_view.send(f"{event}Event", start + offset)
    assert case.dragging
    assert value(ui, "SNA") == pytest.approx(sna(case.points), abs=0.051)
    assert abs(value(ui, "SNA") - before) > 1
    assert cells_by_name(ui.resultTable)["SNA"][REVIEWED] == "1 of 3"
    on_plane = midsagittal_plane(case.points.positions_lps).project(case.points["A"])
    assert np.linalg.norm(drawn_lps("measurement") - on_plane, axis=1).min() < 1e-3
    slice_view.send("LeftButtonReleaseEvent", start + 6)


def test_every_row_can_be_drawn_and_leaves_nothing_behind(user, case, ui):
    count = slicer.mrmlScene.GetNumberOfNodes()
    for row, cells in enumerate(cells_by_name(ui.resultTable).values()):
        ui.resultTable.selectRow(row)
        drawn = drawn_lps("measurement")
        assert (drawn is not None and np.isfinite(drawn).all()) == ("±" in cells[VALUE]), cells
    user.open_tab("review")
    assert slicer.mrmlScene.GetNumberOfNodes() == count


def test_the_drawing_shows_in_the_views_on_an_oriented_head(slice_view, view_3d, user, case, ui):
    user.click(user.export.frankfortButton)
    user.click(user.export.planesBox)
    user.open_tab("analyses")
    select(ui, "SNA")
    middle = case.world_ras((case.points["S"] + case.points["N"]) / 2)
    for view in (slice_view, view_3d):
        picture = view.picture()[::-1].astype(int)
        x, y = np.rint(view.pixel_of(middle)).astype(int)
        around = picture[y - 3 : y + 4, x - 3 : x + 4]
        assert (around[..., 0] - around[..., 2]).max() > 70, "no yellow between S and N"


def test_blank_values_flags_and_scores_say_why(user, case, ui):
    assert cells_by_name(ui.resultTable)["Co_Gn"][Z] == "sex not given"
    ui.sexBox.currentIndex, ui.ageSpinBox.value = 1, 30
    closed = editing.placed_at(case.points, INDEX["U1Tip_R"], case.points["L1Tip_R"])
    case.commit(editing.marked_absent(closed, INDEX["S"]))
    rows = cells_by_name(ui.resultTable)
    mean, sd = map(float, rows["Co_Gn"][NORM].split("±"))
    assert float(rows["Co_Gn"][Z]) == pytest.approx((value(ui, "Co_Gn") - mean) / sd, abs=0.1)
    assert rows["SNA"][VALUE] == "needs S"
    lower = [INDEX[f"L{tooth}Tip_{side}"] for tooth in "136" for side in "RL"]
    positions = true_points().positions_lps
    positions[lower, 2] -= 15
    case.commit(editing.with_positions(case.points, positions))
    rows = cells_by_name(ui.resultTable)
    assert (rows["SNB"][Z], rows["SNA"][Z]) == ("mouth open", "no SD")


def test_review_takes_just_the_points_of_the_analysis_or_the_row(user, ui):
    ui.analysisBox.setCurrentText("Tweed")
    assert list(cells_by_name(ui.resultTable)) == ["FMA", "FMIA", "IMPA"]
    user.click(ui.reviewButton)
    assert user.review.pointTable.visible
    needed = {"Me", *(f"{pair}_{side}" for pair in ("Po", "Or", "GoInf", "L1Tip", "L1Apex") for side in "RL")}
    assert set(user.listed()) == needed
    for _ in needed:
        user.click(user.review.confirmButton)
    user.open_tab("analyses")
    assert {cells[REVIEWED] for cells in cells_by_name(ui.resultTable).values()} == {"yes"}
    ui.analysisBox.currentIndex = 0
    select(ui, "SNA")
    user.click(ui.reviewButton)
    assert set(user.listed()) == {"S", "N", "A"}


def test_adjusted_planes_change_the_values_and_show(user, case, ui):
    fma, chin = value(ui, "FMA"), value(ui, "Chin_deviation")
    user.click(ui.settingsButton)
    ui.pitchSpinBox.value, ui.shiftSpinBox.value = 4, 2
    assert (value(ui, "FMA"), value(ui, "Chin_deviation")) == pytest.approx((fma + 4, chin - 2), abs=0.11)
    shown = user.bench.orientation.planes["midsagittal"]
    assert midsagittal_plane(case.points.positions_lps).distance(FLIP * shown.GetCenter()) == pytest.approx(2)
    assert "adjusted" in shown.GetName()
    assert ui.planesLabel.visible
    user.click(ui.resetPlanesButton)
    assert (value(ui, "FMA"), ui.pitchSpinBox.value, ui.planesLabel.visible) == (fma, 0, False)


def test_settings_stay_with_their_case_and_survive_the_scene(user, case, ui, tmp_path):
    name = 'Zoë "%3B;: <b>&amp; 頭\\'

    def form():
        return ui.ageSpinBox.value, ui.sexBox.currentText, ui.nameEdit.text, ui.yawSpinBox.value

    ui.ageSpinBox.value, ui.sexBox.currentIndex, ui.nameEdit.text, ui.yawSpinBox.value = 24.5, 2, name, 3
    typed, values = form(), cells_by_name(ui.resultTable)
    user.session.select_case(user.session.add_case(true_points(), add_volume(name="Doe^John")))
    assert form() == (0, "Sex not given", "", 0)
    user.session.select_case(case)
    storage = case.node.CreateDefaultStorageNode()
    storage.SetFileName(str(tmp_path / "plain.mrk.json"))
    assert storage.WriteData(case.node)
    assert b"Zo" not in (tmp_path / "plain.mrk.json").read_bytes()
    select(ui, "SNA")
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    assert (form(), ui.resultTable.rowCount) == ((0, "Sex not given", "", 0), 0)
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    assert (form(), cells_by_name(ui.resultTable), drawn_lps("measurement")) == (typed, values, None)


def test_typing_a_name_triggers_no_review_shortcut(user, case, ui):
    user.bench.review.go_to(INDEX["N"])
    ui.nameEdit.setFocus()
    QtTest.QTest.keyClicks(ui.nameEdit.native, "ncs")
    assert (ui.nameEdit.text, case.can_undo) == ("ncs", False)


def test_reports_hold_what_the_table_does_and_no_untyped_name(user, case, ui, tmp_path, answer_dialog):
    case.volume.SetName("Doe"), case.node.SetName("Doe landmarks")
    ui.analysisBox.setCurrentText("Tweed")
    ui.pitchSpinBox.value = 3
    answer_dialog(tmp_path / "report é")
    for ui.reportBox.currentIndex in range(3):
        user.click(ui.reportButton)
    with open(tmp_path / "report é.csv", encoding="utf-8-sig") as file:
        written = {row["measurement"]: round(float(row["value"]), 1) for row in csv.DictReader(file)}
    assert written == {name: value(ui, name) for name in ("FMA", "FMIA", "IMPA")}
    assert (tmp_path / "report é.pdf").read_bytes().startswith(b"%PDF")
    page = (tmp_path / "report é.html").read_text(encoding="utf-8")
    assert "data:image" in page
    assert "Doe" not in page.split("data:image")[0]
    ui.nameEdit.text, ui.reportBox.currentIndex = "A. <Typed>", 1
    answer_dialog(tmp_path / "named.html")
    user.click(ui.reportButton)
    assert "A. &lt;Typed&gt;" in (tmp_path / "named.html").read_text(encoding="utf-8")


def test_own_tables_are_checked_remembered_and_never_silently_dropped(app, user, case, ui, tmp_path, answer_dialog):
    own, norms = tmp_path / "own.csv", tmp_path / "norms.csv"
    own.write_text('measurement;analysis;formula\nReach;Ours;"distance(N, Prn)"\n')
    norms.write_text("measurement,mean,sd,enlargement_percent\nReach,oops,2,0\n")
    for box, path in ((ui.measurementsBox, own), (ui.normsBox, norms)):
        answer_dialog(path)
        user.pick(box)
    assert ("line 2" in user.message, ui.normsBox.currentText) == (True, "Built-in")
    assert value(ui, "Reach") == pytest.approx(np.linalg.norm(case.points["N"] - case.points["Prn"]), abs=0.051)
    norms.write_text("measurement,mean,sd,enlargement_percent\nReach,50,2,0\n")
    user.pick(ui.normsBox)

    def reopen():
        app.close_module()
        user = User(app.open_module())
        return user, user.open_tab("analyses").ui

    user, ui = reopen()
    assert cells_by_name(ui.resultTable)["Reach"][NORM] == "50.0 ± 2.0"
    norms.unlink()
    user, ui = reopen()
    assert ("norms.csv" in ui.tablesLabel.text, ui.resultTable.rowCount, ui.reportButton.enabled) == (True, 0, False)
    user.pick(ui.normsBox, 0)
    assert (ui.tablesLabel.visible, cells_by_name(ui.resultTable)["Reach"][NORM]) == (False, "")


def test_imported_points_without_a_scan_are_measured_as_unreviewed(user, tmp_path, answer_dialog):
    write_markups(tmp_path / "other.mrk.json", type(true_points())(true_points().positions_lps))
    answer_dialog(tmp_path / "other.mrk.json")
    user.click(user.export.importButton)
    ui = user.open_tab("analyses").ui
    assert cells_by_name(ui.resultTable)["SNA"][REVIEWED] == "0 of 3"
    ui.reportBox.currentIndex = 1
    answer_dialog(tmp_path / "report.html")
    user.click(ui.reportButton)
    assert "were imported" in (tmp_path / "report.html").read_text(encoding="utf-8")
