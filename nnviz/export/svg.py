"""Post-processing of Qt's SVG output for viewers with incomplete SVG support."""

import re

_GROUP_PATTERN = re.compile(
    r'(<g [^>]*?)transform="matrix\(([^)]*)\)"([^>]*>)'
    r'((?:\s*<(?:path|polyline) [^>]*"non-scaling-stroke"[^>]*/>)+\s*</g>)'
)
_POINT_PATTERN = re.compile(r"(-?[\d.]+(?:e[-+]?\d+)?),(-?[\d.]+(?:e[-+]?\d+)?)")
_INVALID_XML_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")


def _apply_group_transform(group: re.Match[str]) -> str:
    """Return `group` with its transform matrix applied to its points.

    Qt writes plot curves in data coordinates with `non-scaling-stroke`. librsvg and office programs
    ignore that attribute and scale the stroke to the height of the plot.
    """
    a, b, c, d, e, f = map(float, group[2].split(","))

    def transform_point(point: re.Match[str]) -> str:
        x, y = float(point[1]), float(point[2])
        return f"{a * x + c * y + e:.2f},{b * x + d * y + f:.2f}"

    return group[1] + group[3] + _POINT_PATTERN.sub(transform_point, group[4])


def make_svg_portable(svg: str) -> str:
    svg = _GROUP_PATTERN.sub(_apply_group_transform, _INVALID_XML_CHARACTERS.sub("", svg))
    return re.sub(r'font-family="(Inter[^"]*)"', r'font-family="\1, Helvetica, Arial, sans-serif"', svg)
