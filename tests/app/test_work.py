"""Work is kept: across a crash, beside another app, and from one release to the next."""

import io
import json
import os
import shutil
import stat
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import shallownet as sn
from shallownet.app import store
from shallownet.app.records import FitRequest
from shallownet.app.workspace import Workspace
from shallownet.cli import main
from tests.app.actions import (
    EXAMPLES,
    card,
    cells,
    choose,
    delete_everything,
    downloaded,
    example,
    fit_linear,
    fitted,
    go,
    look,
    press,
    ready,
    shows_table,
)
from tests.app.conftest import running, visiting

pytestmark = pytest.mark.xdist_group("app")
#: Written by the release that brought format 1. Never write it again: add a folder for a new one.
VERSION_1 = Path(__file__).parent / "work_version_1"


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def visit(page, path):
    page.goto(path)
    ready(page)


def test_work_outlives_a_crash_and_is_shared_with_another_app(browser, tmp_path):
    with running(tmp_path, "--port", "0") as first, visiting(browser, first.link) as page:
        example(page, "Pipe flow", "pipes_simulated.csv")
        choose(page.get_by_role("group", name="material"), "Use as", "unused")
        expect(page.get_by_text("from 3 inputs")).to_be_visible()
        fit_linear(page)
        verdict = page.locator(".verdict").inner_text()
        visit(page, "/work")
        expect(page.get_by_label("Folder")).to_have_text(str(tmp_path / "work"))
        page.get_by_label("Name").fill("no material")
        page.keyboard.press("Tab")
        look(page, "work")
        press(page.get_by_role("group", name="Fit 1"), "Open")
        expect(page.get_by_text("1. no material")).to_be_visible()
        page.goto("about:blank")
        first.kill()
    assert stat.S_IMODE((tmp_path / "work").stat().st_mode) == 0o700

    with running(tmp_path, "--port", "0") as second, visiting(browser, second.link) as page:
        expect(page.get_by_text("from 3 inputs")).to_be_visible()
        go(page, "Results")
        expect(page.get_by_text("1. no material")).to_be_visible()
        assert page.locator(".verdict").inner_text() == verdict
        go(page, "Fit")
        expect(page.get_by_role("combobox", name="Model")).to_have_value("linear")

        with closing(Workspace(store.WorkFolder(tmp_path / "work"))) as other:
            other.refresh()
            other.fits[0].rename("renamed elsewhere")
            other.delete(other.tables[0])
        visit(page, "/results")
        expect(page.get_by_text("1. renamed elsewhere")).to_be_visible()
        expect(page.get_by_text("The largest errors")).to_be_visible()  # from its own copy

        visit(page, "/work")
        press(page, "Delete")
        with page.expect_navigation():
            press(page, "Yes, delete")
        assert files_in(tmp_path / "work") == ["work.json"]
        visit(page, "/")
        example(page, "Two classes", "double_moon_simulated.csv")
        delete_everything(page)
        assert files_in(tmp_path / "work") == ["work.json"]


def test_work_of_version_1_opens_whole(page, server, tmp_path):
    shutil.copytree(VERSION_1, server.folder / "work", dirs_exist_ok=True)
    (server.folder / "work").chmod(0o700)
    store.WorkFolder(server.folder / "work")  # its version is accepted
    formula, _, continued = sorted((VERSION_1 / "fits").iterdir())
    visit(page, "/")
    shows_table(page, "decay.csv")
    expect(page.get_by_role("group", name="t", exact=True).get_by_label("Unit")).to_have_value("s")

    go(page, "Download")
    expect(page.get_by_label("Python")).to_contain_text("sn.refit(sn.from_matlab('pump_net.mat'")
    assert downloaded(page, "Model") == (continued / "model.json").read_bytes()
    assert "model.c" in zipfile.ZipFile(io.BytesIO(downloaded(page, "C"))).namelist()
    visit(page, "/work")
    press(page.get_by_role("group", name="Fit 2"), "Open")
    assert [line[0] for line in cells(card(page, "The model"))] == ["flow", "speed"]

    visit(page, "/work")
    assert page.locator(".problem:visible").count() == 0
    press(page.get_by_role("group", name="Fit 1"), "Open")
    expect(page.get_by_text("1. first try")).to_be_visible()
    estimates = {line[0]: float(line[1]) for line in cells(page.locator(".verdict"))[:2]}
    assert estimates == pytest.approx({"a": 10, "tau": 4}, rel=0.02)  # as they were simulated
    parts = [line[1:3] for line in cells(page.locator(".listed"))[:2]]
    assert parts == [["3", "left out by you"], ["12", "set aside"]]
    expect(page.frame_locator("iframe").get_by_text("t (s)")).to_be_visible()
    ready(page)
    go(page, "Download")
    held_out = pd.read_csv(io.BytesIO(downloaded(page, "Held out")))
    error = np.sqrt(np.mean((held_out.y - held_out.y_predicted) ** 2))
    assert error == pytest.approx(sn.load(formula / "model.json").assessment.error)
    go(page, "Results")
    fitted(page, "Refit with all rows")
    assert cells(card(page, "Compare fits"))[1][-2:] == ["40", ""]


def test_a_damaged_fit_is_named_and_spoils_no_other(tmp_path):
    shutil.copytree(VERSION_1, tmp_path / "work")
    first, second, _ = sorted((tmp_path / "work" / "fits").glob("*/fit.json"))
    first.write_bytes(first.read_bytes()[:100])
    second.write_text(json.dumps(json.loads(second.read_text()) | {"number": "two"}))
    shutil.rmtree(tmp_path / "work" / "tables")
    space = Workspace(store.WorkFolder(tmp_path / "work"))
    space.refresh()
    assert [fit.record.number for fit in space.fits] == [3]
    assert f"{first} is damaged" in space.damaged[0]
    assert f"{second} is damaged, in number" in space.damaged[1]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("thesis.tex", "mine", "holds other files"),
        ("work.json", "{}", "holds other files"),
        ("work.json", '{"format": "shallownet-work", "version": 2}', "has format version 2"),
    ],
)
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, capsys, name, content, reason):
    tmp_path.chmod(0o755)
    (tmp_path / name).write_text(content)
    assert main(["app", "--no-browser", "--folder", str(tmp_path)]) == 2
    assert reason in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, content)]
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o755


def test_the_usual_folder_is_in_the_users_data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "user_data_path", lambda name, appauthor: tmp_path / name)
    assert files_in(store.WorkFolder(None).path) == files_in(tmp_path / "shallownet" / "work")
    assert files_in(tmp_path) == ["work.json"]


def test_apps_that_write_at_once_lose_nothing(tmp_path):
    def app(number):
        folder = store.WorkFolder(tmp_path / "work")
        for i in range(20):
            draft = folder.draft()
            for name in "a", "b":
                (draft / name).write_text(f"{number} {i}")
            entry = folder.publish(draft, store.FITS)
            if i % 2:
                folder.delete(entry)
        folder.close()
        return folder

    with ThreadPoolExecutor(4) as apps:
        folder, *_ = apps.map(app, range(4))
    kept = [((e / "a").read_text(), (e / "b").read_text()) for e in folder.entries(store.FITS)]
    assert sorted(kept) == sorted((f"{n} {i}",) * 2 for n in range(4) for i in range(0, 20, 2))


def test_what_a_crash_left_goes_after_a_week(tmp_path):
    old, recent = (store.WorkFolder(tmp_path).draft() for _ in range(2))
    os.utime(old.parent, (time.time() - 8 * 86_400,) * 2)
    store.WorkFolder(tmp_path)
    assert (old.exists(), recent.exists()) == (False, True)


def test_a_fit_may_use_several_cores_and_says_nothing_of_it(tmp_path, capfd):
    """In a daemonic process, joblib would warn at each step that it falls back to one."""
    with closing(Workspace(store.WorkFolder(tmp_path))) as space:
        upload = space.new_file("enzyme.csv")
        shutil.copy(EXAMPLES / "enzyme.csv", upload.path)
        space.fit(FitRequest(upload, {"model": "poly", "n_jobs": 2}), False)
        space.queue[0].task.future.result()
        assert len(space.fits) == 1
    assert capfd.readouterr().err == ""
