"""A headless Chromium for the live page. The tests use it too."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

OFFLINE = ("disable-background-networking", "disable-component-update", "disable-sync")


def chromium_path() -> str | None:
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium() -> Iterator[Browser]:
    flags = [f"--{flag}" for flag in (*OFFLINE, "disable-gpu", "disable-quic")]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=flags)
