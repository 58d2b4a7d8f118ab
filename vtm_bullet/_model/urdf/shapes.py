"""The <visual> and <collision> elements of a URDF."""

from __future__ import annotations

from dataclasses import replace

from ..parts import Shape
from .elements import Element, ElementError, Findings
from .packages import ADVICE, Packages

Color = tuple[float, float, float, float]

MESH_FORMATS = (".dae", ".obj", ".stl")
_NOT_FOUND = "{kind} meshes were not found, and are left out{effect}: {{}}. " + ADVICE
_EFFECT = {"visual": "", "collision": ", so they touch nothing"}


class ShapeReader:
    """Reads shapes. They do not enter the equations of motion, so a faulty one is named and left out."""

    def __init__(self, robot: Element, packages: Packages, findings: Findings) -> None:
        self._packages = packages
        self._findings = findings
        # A material may be defined at the top, or where it is first used.
        inline = [m for link in robot.all("link") for v in link.all("visual") for m in v.all("material")]
        self._colors = {
            material.attributes.get("name"): color
            for material in reversed([*robot.all("material"), *inline])
            for color in material.all("color")
        }

    def shapes(self, link: Element, tag: str) -> tuple[Shape, ...]:
        """Return the shapes of a link's "visual" or "collision" elements."""
        shapes = []
        for element in link.all(tag):
            try:
                shape = self._geometry(element)
                if shape is not None:
                    position, rotation = element.origin()
                    shapes.append(
                        replace(shape, position=position, rotation=rotation, color=self._color(element))
                    )
            except ElementError as error:
                message = f"{tag} shapes cannot be read, and are left out{_EFFECT[tag]}: {{}}"
                self._findings.add(element, message, f'"{link.text("name")}" ({error.problem})')
        return tuple(shapes)

    def _geometry(self, element: Element) -> Shape | None:
        geometry = element.required("geometry")
        form = geometry.children[0] if geometry.children else geometry
        if form.tag == "mesh":
            return self._mesh(form, element)
        if form.tag == "box":
            shape = Shape("box", form.vector("size"))
        elif form.tag == "sphere":
            shape = Shape("sphere", (form.number("radius"),))
        elif form.tag in ("cylinder", "capsule"):
            size = form.number("radius"), form.number("length")
            shape = Shape("cylinder" if form.tag == "cylinder" else "capsule", size)
        else:
            raise form.error(f"<{form.tag}> is not a box, cylinder, capsule, sphere or mesh.")
        if min(shape.size) < 0:
            raise form.error(f"<{form.tag}> has a negative size.")
        return shape

    def _mesh(self, mesh: Element, element: Element) -> Shape | None:
        address = mesh.text("filename")
        uniform = len(mesh.attributes.get("scale", "").split()) == 1
        scale = (mesh.number("scale"),) * 3 if uniform else mesh.vector("scale", (1.0, 1.0, 1.0))
        path = self._packages.file(address)
        effect, lost = _EFFECT[element.tag], f"{element.tag} mesh"
        if path is None:
            self._findings.add(mesh, _NOT_FOUND.format(kind=element.tag, effect=effect), address, costs=lost)
            return None
        if path.suffix.lower() not in MESH_FORMATS:
            message = f"PyBullet cannot read these {element.tag} meshes, which are left out{effect}: {{}}. "
            self._findings.add(mesh, message + "Convert them to STL, OBJ or DAE.", address, costs=lost)
            return None
        return Shape("mesh", scale, mesh=path, concave="concave" in element.attributes)

    def _color(self, element: Element) -> Color | None:
        for material in element.all("material"):
            color = next(iter(material.all("color")), self._colors.get(material.attributes.get("name")))
            if color is not None:
                try:
                    red, green, blue, alpha = (min(max(x, 0.0), 1.0) for x in color.numbers("rgba", 4))
                except ElementError:
                    message = "the colours of {} are ignored. Give rgba as four numbers from 0 to 1."
                    self._findings.add(color, message, f'"{material.attributes.get("name", "")}"')
                    return None
                return red, green, blue, alpha
        return None
