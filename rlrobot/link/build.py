"""Builds the firmware and the emulator's harness into the cache, on first use."""

import hashlib
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from rlrobot.errors import BadInput
from rlrobot.paths import FIRMWARE, SIM, cache_folder

SKETCH = FIRMWARE / "cart"
HARNESS = SIM / "emulator" / "harness.c"
ARDUINO_HARDWARE = Path("/usr/share/arduino/hardware")
INSTALL = (
    "sudo apt-get install gcc libc6-dev gcc-avr avr-libc arduino-core-avr arduino-builder "
    "libsimavr-dev libelf-dev"
)


class MissingToolchain(BadInput):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}\nOn Debian or Ubuntu, install the toolchain with:\n  {INSTALL}")


def firmware_hex(*, two_pwm_inputs: bool = False) -> Path:
    """The firmware for an Uno or a Nano, as an Intel HEX file."""
    # Debian's Arduino core does not compile without DECIMAL_DIG.
    defines = f"-DDECIMAL_DIG=__DECIMAL_DIG__ -DTWO_PWM_INPUTS={two_pwm_inputs:d}"

    def build(folder: Path) -> Path:
        _run(
            *("arduino-builder", "-compile", "-fqbn", "arduino:avr:uno"),
            *("-hardware", ARDUINO_HARDWARE, "-hardware", "/usr/share/arduino-builder"),
            *("-tools", "/usr/bin", "-build-path", folder),
            *("-prefs", f"compiler.cpp.extra_flags={defines}", SKETCH / "cart.ino"),
        )
        return folder / "cart.ino.hex"

    sources = [SKETCH / "cart.ino", *sorted(SKETCH.rglob("*.h"))]
    return _cached("cart.hex", sources, defines, build)


def harness_program() -> Path:
    def build(folder: Path) -> Path:
        program = folder / "harness"
        _run("gcc", "-O2", HARNESS, "-o", program, "-l:libsimavr.a", "-lelf", "-lm")
        return program

    return _cached("harness", [HARNESS], "", build)


def _cached(name: str, sources: list[Path], options: str, build: Callable[[Path], Path]) -> Path:
    """Each builder works in a folder of its own and renames the result, so races do no harm."""
    digest = hashlib.sha256(options.encode())
    for source in [Path(__file__), *sources]:
        digest.update(source.read_bytes())
    product = cache_folder() / "board" / f"{digest.hexdigest()[:16]}-{name}"
    try:
        if not product.exists():
            product.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=product.parent) as folder:
                build(Path(folder).resolve()).replace(product)
    except OSError as error:
        raise BadInput(
            f"Cannot build into {product.parent}: {error.strerror}. "
            "Set RLROBOT_CACHE to a folder that you can write to."
        ) from error
    return product


def _run(tool: str, *arguments: str | Path) -> None:
    if not shutil.which(tool):
        raise MissingToolchain(f"Building for the board needs {tool}, which is not installed.")
    done = subprocess.run([tool, *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise MissingToolchain(f"{tool} failed:\n{done.stderr.strip()[-2000:]}")
