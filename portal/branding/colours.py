"""Shades of a site's colour that can be read, by WCAG's measure of contrast. Only the lightness moves."""

import colorsys
from collections.abc import Callable

WHITE = "#ffffff"
# As dark as any light background, and as light as any dark one. The margin over 4.5 is for tinted ones.
LIGHT_BACKGROUND, DARK_BACKGROUND = "#eef0f4", "#1c212a"
FOR_TEXT = 5.5
UNDER_WHITE_TEXT = 4.7
FOR_SHAPES = 3.0
STEP = 0.002


def stylesheet(colour: str) -> str:
    text_on_light = _shade(colour, -STEP, lambda shade: contrast(shade, LIGHT_BACKGROUND) >= FOR_TEXT)
    text_on_dark = _shade(colour, STEP, lambda shade: contrast(shade, DARK_BACKGROUND) >= FOR_TEXT)
    fill_on_light = _shade(colour, -STEP, lambda shade: contrast(shade, WHITE) >= UNDER_WHITE_TEXT)
    fill_on_dark = _shade(fill_on_light, STEP, lambda shade: contrast(shade, DARK_BACKGROUND) >= FOR_SHAPES)
    return (
        ":root {\n"
        f"  --accent: light-dark({text_on_light}, {text_on_dark});\n"
        f"  --accent-fill: light-dark({fill_on_light}, {fill_on_dark});\n"
        "}\n"
    )


def contrast(one: str, other: str) -> float:
    darker, lighter = sorted([_luminance(one), _luminance(other)])
    return (lighter + 0.05) / (darker + 0.05)


def _shade(colour: str, step: float, is_readable: Callable[[str], bool]) -> str:
    hue, lightness, saturation = colorsys.rgb_to_hls(*_channels(colour))
    while not is_readable(colour):
        lightness = min(max(lightness + step, 0), 1)
        channels = colorsys.hls_to_rgb(hue, lightness, saturation)
        colour = "#" + bytes(round(channel * 255) for channel in channels).hex()
    return colour


def _channels(colour: str) -> list[float]:
    return [channel / 255 for channel in bytes.fromhex(colour.removeprefix("#"))]


def _luminance(colour: str) -> float:
    red, green, blue = (
        channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4 for channel in _channels(colour)
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
