import numpy as np
import pytest
import trimesh

from graspgym.assets import load_objects
from graspgym.core.errors import InputError

NOTES = """
format_version = 1
units = "cm"
mass = 0.2
friction = 1

[[symmetry]]
axis = [0, 0, 1]
order = 2

[[symmetry]]
axis = [2, 0, 0]
order = 2

[[grasps]]
position = [10, 0, 1]
approach = [0, 0, -1]
closing = [0, 1, 0]
opening = 6
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRASPGYM_CACHE", str(tmp_path / ".cache"))


def box(path, size, at=(0, 0, 0)):
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box(size).apply_translation(at).export(path)
    return path


def only(path):
    [model] = load_objects([path]).values()
    return model


@pytest.mark.parametrize(
    ("name", "size"), [("a.stl", (90, 40, 30)), ("a.obj", (0.09, 0.04, 0.03)), ("a.glb", (0.09, 0.04, 0.03))]
)
def test_units_come_from_the_format_or_the_size(tmp_path, name, size):
    mesh = only(box(tmp_path / name, size, at=np.multiply(size, 100))).mesh
    np.testing.assert_allclose(mesh.extents, (0.09, 0.04, 0.03), atol=1e-5)
    np.testing.assert_allclose(mesh.center, (9, 4, 3), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("a.stl", (4, 3, 2), "fits a gripper in cm and in in"),
        ("a.stl", (9000, 4000, 3000), "no usual units"),
        ("a.glb", (90, 40, 30), "90 m long"),
    ],
)
def test_doubtful_units_are_asked_for(tmp_path, name, size, cause):
    with pytest.raises(InputError, match=rf"{name}.*{cause}.*a\.toml"):
        only(box(tmp_path / name, size))


@pytest.mark.parametrize("prefix", ["", "\ufeff"])
def test_the_toml_sets_units_mass_friction_symmetry_and_grasps(tmp_path, prefix):
    (tmp_path / "a.toml").write_text(prefix + NOTES, encoding="utf-8", newline="\r\n")
    model = only(box(tmp_path / "a.stl", (4, 3, 2), at=(10, 0, 0)))
    assert (model.mass, model.friction, len(model.symmetries.discrete)) == (0.2, 1, 3)
    for turn in model.symmetries.discrete:
        np.testing.assert_allclose(model.mesh.transformed(turn).bounds, model.mesh.bounds, atol=1e-9)
    [grasp] = model.grasps
    np.testing.assert_allclose(grasp.pose.matrix[:3], [[-1, 0, 0, 0.1], [0, 1, 0, 0], [0, 0, -1, 0.01]], atol=1e-9)
    assert grasp.opening == pytest.approx(0.06)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frction = 1", "Unknown key 'frction'. Did you mean 'friction'"),
        ('mass = "heavy"', "mass: .*number, not 'heavy'"),
        ("mass = 250", "mass: .*10"),
        ("mass = nan", "mass"),
        ('units = "ft"', "units: .*'mm'"),
        ("mass = 0,2", "line 1"),
        ("format_version = 2", "format_version is 2"),
        ("[[symmetry]]\naxis = [0, 0, 0]", r"symmetry\[0\].axis: a direction"),
        ("symmetry = [{axis = [0, 0, 1], order = 7}, {axis = [1, 0, 0], order = 5}]", "over 120"),
        (NOTES.replace("closing = [0, 1, 0]", "closing = [0, 1, 1]"), "right angles"),
    ],
    ids=lambda value: value[:14],
)
def test_a_bad_toml_names_its_file_and_key(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=rf"a\.toml: .*{cause}"):
        only(box(tmp_path / "a.stl", (90, 40, 30)))


def test_a_flat_mesh_is_refused_however_it_is_turned(tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 50 0 50\nv 50 50 100\nv 0 50 50\nf 1 2 3 4\n")
    with pytest.raises(InputError, match=r"a\.obj: the mesh is flat"):
        only(tmp_path / "a.obj")


@pytest.mark.parametrize("flipped_share", [0.3, 0.7, 1.0])
def test_faces_are_turned_outwards_on_an_open_mesh(tmp_path, rng, flipped_share):
    ball = trimesh.creation.icosphere(2, radius=30)
    faces = ball.faces[ball.triangles_center[:, 2] < 20]
    flipped = rng.random(len(faces)) < flipped_share
    faces[flipped] = faces[flipped, ::-1]
    trimesh.Trimesh([*ball.vertices, (9e3, 0, 0)], faces, process=False).export(tmp_path / "a.ply")
    mesh = only(tmp_path / "a.ply").mesh
    assert (np.sum(mesh.area_vectors * mesh.vertices[mesh.faces[:, 0]], axis=1) > 0).all()


def test_folders_files_and_built_in_names_mix(tmp_path):
    for name in ("flat/Ünï code.STL", "flat/=1+1.ply", "deep/mug/model.obj", "deep/can/model.obj"):
        box(tmp_path / name, (90, 40, 30))
    (tmp_path / "flat/._junk.stl").write_text("made by a Mac")
    objects = load_objects([tmp_path / "flat", str(tmp_path / "deep"), "banana", "shampoo"], painted=True)
    assert list(objects) == ["=1+1", "Ünï code", "can", "mug", "011_banana", "shampoo"]


@pytest.mark.parametrize(("value", "cause"), [("bananna", "Did you mean '011_banana'"), ("a.stl", "no mesh file")])
def test_unknown_objects(value, cause):
    with pytest.raises(InputError, match=cause):
        load_objects([value])


def step_file(shape, unit):
    """A faceted solid in STEP AP214."""
    lines = []

    def add(entity):
        lines.append(f"#{len(lines) + 1}={entity};")
        return f"#{len(lines)}"

    def triple(kind, values):
        return add(f"{kind}('',({','.join(f'{value:.4f}' for value in values)}))")

    points, faces = [triple("CARTESIAN_POINT", vertex) for vertex in shape.vertices], []
    for corners, normal in zip(shape.faces, shape.face_normals, strict=True):
        loop = add(f"POLY_LOOP('',({','.join(points[corner] for corner in corners)}))")
        bound = add(f"FACE_OUTER_BOUND('',{loop},.T.)")
        placement = add(f"AXIS2_PLACEMENT_3D('',{points[corners[0]]},{triple('DIRECTION', normal)},$)")
        plane = add(f"PLANE('',{placement})")
        faces.append(add(f"FACE_SURFACE('',({bound}),{plane},.T.)"))
    shell = add(f"CLOSED_SHELL('',({','.join(faces)}))")
    solid = add(f"FACETED_BREP('',{shell})")
    length = add(f"(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.{unit}.,.METRE.))")
    angle = add("(NAMED_UNIT(*)PLANE_ANGLE_UNIT()SI_UNIT($,.RADIAN.))")
    units = f"GLOBAL_UNIT_ASSIGNED_CONTEXT(({length},{angle}))"
    context = add(f"(GEOMETRIC_REPRESENTATION_CONTEXT(3){units}REPRESENTATION_CONTEXT('',''))")
    representation = add(f"FACETED_BREP_SHAPE_REPRESENTATION('',({solid}),{context})")
    application = add("APPLICATION_CONTEXT('')")
    product_context = add(f"PRODUCT_CONTEXT('',{application},'mechanical')")
    product = add(f"PRODUCT('part','part','',({product_context}))")
    formation = add(f"PRODUCT_DEFINITION_FORMATION('','',{product})")
    design = add(f"PRODUCT_DEFINITION_CONTEXT('part definition',{application},'design')")
    definition = add(f"PRODUCT_DEFINITION('design','',{formation},{design})")
    described = add(f"PRODUCT_DEFINITION_SHAPE('','',{definition})")
    add(f"SHAPE_DEFINITION_REPRESENTATION({described},{representation})")
    header = "FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));"
    return "\n".join(["ISO-10303-21;", "HEADER;", header, "ENDSEC;", "DATA;", *lines, "ENDSEC;", "END-ISO-10303-21;\n"])


@pytest.mark.parametrize(("unit", "metres"), [("MILLI", 0.001), ("CENTI", 0.01)])
def test_step_keeps_its_units_and_its_frame(tmp_path, unit, metres):
    pytest.importorskip("cascadio")
    content = step_file(trimesh.creation.box((9, 6, 4)).apply_translation((10, 20, 30)), unit)
    (tmp_path / "bracket é.STEP").write_text(content)
    bounds = only(tmp_path / "bracket é.STEP").mesh.bounds
    np.testing.assert_allclose(bounds / metres, [[5.5, 17, 28], [14.5, 23, 32]], atol=1e-3)
    (tmp_path / "cut.stp").write_text(content[: len(content) // 2])
    with pytest.raises(InputError, match=r"cut\.stp.*truncated"):
        only(tmp_path / "cut.stp")
