"""Writes the C++ side of the wire's messages from the Python side: python firmware/generate.py"""

import re
from dataclasses import fields, is_dataclass
from enum import EnumType, IntFlag

from rlrobot.link import messages as core
from rlrobot.link import sketch_messages
from rlrobot.link.build import OWN_SKETCH, SKETCH
from rlrobot.link.chips import BOARD_TYPES
from rlrobot.robots.pendulum.build import Build
from rlrobot.robots.pendulum.hardware import messages as pendulum
from rlrobot.robots.pendulum.hardware.options import camel_case, options_header
from rlrobot.robots.pendulum.parts import DRIVERS, SENSORS

C_TYPES = {
    "B": "uint8_t",
    "H": "uint16_t",
    "I": "uint32_t",
    "h": "int16_t",
    "i": "int32_t",
    "f": "float",
    "s": "uint8_t",
}
CORE_PREAMBLE = f"""#include <stdint.h>

constexpr uint8_t kVersion = {core.VERSION};
constexpr uint32_t kBaud = {core.BAUD};
constexpr int16_t kFullDuty = {core.FULL_DUTY};"""


def enum(name, members, scoped=True):
    prefix = "" if scoped else "k"
    lines = "".join(f"  {prefix}{camel_case(key)} = {value},\n" for key, value in members)
    return f"enum {'class ' if scoped else ''}{name} : uint8_t {{\n{lines}}};"


def struct(message):
    """Inherited fields are repeated, since C++11 cannot brace-initialize a derived struct."""
    codes = zip(fields(message), re.findall(r"(\d*)(\w)", message.layout.format), strict=True)
    lines = "".join(
        f"  {C_TYPES[code]} {field.name}{size and f'[{size}]'};\n" for field, (size, code) in codes
    )
    kind = f"  static constexpr uint8_t kKind = {message.kind};\n"
    return f"struct __attribute__((packed)) {message.__name__} {{\n{kind}{lines}}};"


def declarations(module):
    for name, item in vars(module).items():
        if getattr(item, "__module__", None) != module.__name__:
            continue
        if isinstance(item, EnumType):
            yield enum(name, item.__members__.items(), scoped=not issubclass(item, IntFlag))
        elif is_dataclass(item):
            yield struct(item)


def header(module, namespace, *preamble):
    notice = f"// Generated from {module.__name__} by firmware/generate.py.\n#pragma once"
    body = [f"namespace {namespace} {{", *declarations(module), f"}}  // namespace {namespace}"]
    return "\n\n".join([notice, *preamble, *body]) + "\n"


def headers():
    """The text of each generated file, by its path."""
    tables = {"BoardType": BOARD_TYPES, "Driver": DRIVERS, "Sensor": SENSORS}
    parts = [
        enum(title, [(name, index) for index, name in enumerate(names)])
        for title, names in tables.items()
    ]
    return {
        SKETCH / "src/core/messages.h": header(core, "core", CORE_PREAMBLE),
        OWN_SKETCH / "messages.h": header(
            sketch_messages, "sketch", '#include "../cart/src/core/messages.h"'
        ),
        SKETCH / "options.h": options_header(Build()),
        SKETCH / "src/pendulum/messages.h": header(
            pendulum, "pendulum", '#include "../core/messages.h"', *parts
        ),
    }


if __name__ == "__main__":
    for path, text in headers().items():
        path.write_text(text, encoding="utf-8")
