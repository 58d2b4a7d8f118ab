"""The <visual> and <collision> elements of a URDF."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..meshes import MESH_FORMATS
from ..parts import Link, Shape
from .elements import Element, ElementError, Findings
from .packages import Packages
from .slips import skipped

Color = tuple[float, float, float, float]

_EFFECT = {"visual": "", "collision": ", so they touch nothing"}
_GLTF = "these glTF meshes are read with their axes as written, though some viewers turn y up to z: {}."


class MeshError(ElementError):
    """A mesh's file cannot be used. The meshes that share a `fault` and its `advice` make one warning."""

    def __init__(self, mesh: Element, fault: str, advice: str) -> None:
        super().__init__(mesh.place, f"the mesh {mesh.text('filename')} {fault}. {advice}")
        self.address, self.fault, self.advice = mesh.text("filename"), fault, advice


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

    def link(self, element: Element) -> Link:
        """Return a link that has only its name and its shapes."""
        name = element.text("name")
        shapes: dict[str, list[Shape]] = {"visual": [], "collision": []}
        unread = [("collision", reason) for reason in _slips(element)]
        for tag, read in shapes.items():
            for child in element.all(tag):
                try:
                    shape, (position, rotation) = self._geometry(child), child.origin()
                    read.append(
                        replace(shape, position=position, rotation=rotation, color=self._color(child))
                    )
                except ElementError as error:
                    unread.append((tag, str(error)))
                    self._warn(child, name, error)
        visuals, collisions = map(tuple, shapes.values())
        return Link(name, visuals=visuals, collisions=collisions, unread=tuple(unread))

    def _warn(self, element: Element, link: str, error: ElementError) -> None:
        lost = f"are left out{_EFFECT[element.tag]}: {{}}"
        if isinstance(error, MeshError):
            fault = error.fault.replace("was ", "were ").replace("has ", "have ")
            message, subject = f"{element.tag} meshes {fault}, and {lost}. {error.advice}", error.address
        else:
            message, subject = (
                f"{element.tag} shapes cannot be read, and {lost}",
                f'"{link}" ({error.problem})',
            )
        self._findings.add(element, message, subject)

    def _geometry(self, element: Element) -> Shape:
        geometry = element.required("geometry")
        form = geometry.children[0] if geometry.children else geometry
        if len(geometry.children) > 1:
            message = (
                "only the first shape in a <geometry> is read: {}. Give each shape an element of its own."
            )
            self._findings.add(geometry, message, f"<{form.tag}> in <{element.tag}>")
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
            raise form.error(
                f"<{form.tag}> is not a box, cylinder, capsule, sphere or mesh. Give one of those."
            )
        if min(shape.size) < 0:
            raise form.error(f"<{form.tag}> has a negative size. Give its real size.")
        return shape

    def _mesh(self, mesh: Element, element: Element) -> Shape:
        address = mesh.text("filename")
        uniform = len(mesh.attributes.get("scale", "").split()) == 1
        scale = (mesh.number("scale"),) * 3 if uniform else mesh.vector("scale", (1.0, 1.0, 1.0))
        path = self._packages.file(address)
        if path is None:
            raise MeshError(mesh, "was not found", self._packages.advice(address))
        if path.suffix.lower() not in MESH_FORMATS:
            raise MeshError(mesh, "has a format that is not read", "Convert to STL, OBJ or DAE.")
        if element.tag == "collision" and path.suffix.lower() in (".glb", ".gltf"):
            self._findings.add(mesh, _GLTF, address)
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


def _slips(link: Element) -> Iterator[str]:
    """Yield the reasons to think that a link's collision shapes were meant to be other than they are read."""
    own = [each for collision in link.all("collision") for each in collision.walk()]
    for element, subject in skipped(link):
        if element in own or '"collision"' in subject:
            yield f"{element.place}: {subject} is not part of a URDF. Correct or delete it."
    for element in link.walk():
        if element.tag == "collision" and element not in link.children:
            yield f"{element.place}: this <collision> is inside another element. Move it into the <link>."
        elif element in own and element.tag == "geometry" and len(element.children) > 1:
            yield f"{element.place}: this <geometry> holds several shapes. Give each its own <collision>."
