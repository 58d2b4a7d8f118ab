"""Xacro is expanded, and can do nothing but calculate. Each expansion starts a process, so there are few."""

import importlib.util
import math

import pybullet as p
import pytest
from urdf.samples import MISTAKES, UPPER, edited

import vtm_bullet as vtm
from vtm_bullet._model.urdf import xacro as urdf_xacro
from vtm_bullet._model.urdf.expressions import NotAllowed, evaluate

DECLARED = ('<robot name="t">', '<robot name="t" xmlns:xacro="http://www.ros.org/wiki/xacro">')
PARTS = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:property name="data" value="${xacro.load_yaml('data.yaml')}"/>
  <xacro:macro name="rod" params="name parent mass:=1 *origin">
    <link name="${name}">
      <inertial>
        <origin xyz="${data.length / 2} 0 0"/>
        <mass value="${mass}"/>
        <inertia ixx="0.02" iyy="${python.sum([0.01 for k in [1, 2, 3]])}" izz="${math.sqrt(0.0016)}"/>
      </inertial>
    </link>
    <joint name="${'_'.join([name, 'joint'])}" type="revolute">
      <parent link="${parent}"/><child link="${name}"/><xacro:insert_block name="origin"/>
      <axis xyz="0 0 1"/><limit lower="${-data['turn']}" upper="${pi}" effort="1" velocity="1"/>
    </joint>
  </xacro:macro>
</robot>"""
ARM = """<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="heavy" default="2.5"/>
  <xacro:include filename="$(find rods)/parts.xacro"/>
  <xacro:include filename="absent.xacro" optional="true"/>
  <xacro:include filename="base.xacro"/>
  <xacro:rod name="upper" parent="base" mass="$(arg heavy)"><origin xyz="0.4 0 0"/></xacro:rod>
  <xacro:if value="$(eval heavy > 2)">
    <xacro:rod name="lower" parent="upper"><origin xyz="0.4 0 0"/></xacro:rod>
  </xacro:if>
</robot>"""


def arm(folder, *changes):
    edited(folder, *changes, text=PARTS, name="packages/rods/parts.xacro")
    edited(folder, text="length: 0.4\nturn: !degrees 90\n", name="mine/data.yaml")
    edited(folder, text='<robot><link name="base"/></robot>', name="mine/base.xacro")
    path = edited(folder, text=ARM, name="mine/arm.urdf.xacro")
    return vtm.Model.from_urdf(path, package_path=[folder / "packages"])


def test_macros_includes_arguments_and_yaml(tmp_path):
    model, plain = arm(tmp_path), vtm.Model.from_urdf(MISTAKES / "good.urdf")
    assert model.joints == ("upper_joint", "lower_joint")
    assert model.mass_matrix([0.3, 0.7]) == pytest.approx(plain.mass_matrix([0.3, 0.7]), abs=1e-15)
    assert model.limits[0] == pytest.approx([-math.pi / 2, math.pi])
    assert not model.warnings


@pytest.mark.parametrize(("value", "cause"), [("${mas}", "'mas' is not defined"), ("${mass},5", "point")])
def test_errors_point_into_the_included_file(tmp_path, value, cause):
    with pytest.raises(vtm.InputError, match=rf"parts\.xacro:7: .*{cause}"):
        arm(tmp_path, ("${mass}", value))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("${[k.__class__ for k in [1]][0]}", '".__class__" is not allowed'),
        ("${python.vars(xacro.fatal)}", '".vars" is not allowed'),
        ("$(eval pi.real)", '".real" is not allowed'),
        ("${len('x' * 2**31)}", "more memory"),
        ("$(find absent)", 'package "absent" was not found'),
    ],
)
def test_the_process_uses_our_evaluator_and_limits(tmp_path, value, cause):
    with pytest.raises(vtm.InputError, match=rf"robot\.urdf:14: .*{cause}"):
        vtm.Model.from_urdf(edited(tmp_path, DECLARED, ('"2.5"', f'"{value}"')))


@pytest.mark.parametrize(
    "expression",
    [
        "().__class__",
        "[f.__globals__ for f in [max]]",
        "(lambda: 1)()",
        "(k for k in [1]).gi_frame",
        "__builtins__",
        "'{0.__self__}'.format(max)",
        "f'{max.__self__}'",
        "str.format('{0.real}', 1)",
        "'{a.real}'.format_map({'a': 1})",
    ],
)
def test_an_expression_cannot_reach_into_python(expression):
    with pytest.raises(NotAllowed):
        evaluate(expression, {"max": max, "str": str})


def test_an_expression_has_no_built_in_functions():
    with pytest.raises(NameError):
        evaluate("open", {})


def test_endless_macros_are_refused(tmp_path, monkeypatch):
    recursive = '<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>'
    with pytest.raises(vtm.InputError, match="calls itself"):
        vtm.Model.from_urdf(edited(tmp_path, DECLARED, (UPPER, recursive + UPPER)))
    monkeypatch.setattr(urdf_xacro, "MAX_CPU_SECONDS", 1)
    with pytest.raises(vtm.InputError, match="more than 1 s"):
        vtm.Model.from_urdf(edited(tmp_path, DECLARED, ('"2.5"', '"${python.sum(python.range(10**12))}"')))


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(vtm.InputError, match=r'pip install "xacrodoc>='):
        vtm.Model.from_urdf(edited(tmp_path, name="robot.xacro"))


TYPED = """<robot name="$(arg name)" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="name" default="rod"/><xacro:arg name="kind" default="none"/><xacro:arg name="old" default=""/>
  <link name="rod"><xacro:if value="$(arg solid)"><inertial>
    <mass value="${xacro.load_yaml('$(arg kind).yaml').mass * $(arg count)}"/>
    <inertia ixx=".002" iyy=".003" izz=".004"/>
  </inertial></xacro:if></link>
</robot>"""
ARGUMENTS = {"kind": "steel", "solid": True, "count": 1.5}


def typed(folder):
    edited(folder, text="mass: 4", name="steel.yaml")
    return edited(folder, text=TYPED, name="rod.xacro")


def test_arguments_are_used_and_saved(tmp_path, client):
    model = vtm.Model.from_urdf(typed(tmp_path), xacro_args=ARGUMENTS | {"old": 1})
    assert (model.name, model.mass) == ("rod", 6)
    assert "change nothing: old" in model.warnings[0]
    vtm.Scenario(model, duration=1).save(tmp_path / "saved.yaml")
    assert vtm.Scenario.load(tmp_path / "saved.yaml", xacro_args={"count": 2}).model.mass == 8
    body = vtm.load_urdf(model.source, xacro_args=ARGUMENTS, fixed_base=False, client=client)
    assert p.getDynamicsInfo(body, -1, client)[0] == 6
    with pytest.raises(vtm.InputError, match="xacro_args comes too late"):
        vtm.load_urdf(model, xacro_args=ARGUMENTS, client=client)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, r'rod\.xacro:3: .*"solid" has no value.*--xacro-arg solid=VALUE.*xacro_args'),
        ({"solid": 1, "count": 1}, 'kind is "none".*--xacro-arg kind=VALUE.*Choose from steel'),
        ({"solid": 1, "count": 1, "kinds": "steel"}, 'did you mean "kind"'),
        (ARGUMENTS | {"nme": "x"}, 'no xacro argument "nme". Did you mean "name"'),
        ({"kind": None}, "xacro_args.kind is None"),
    ],
)
def test_a_missing_or_unknown_argument(tmp_path, given, message):
    with pytest.raises(vtm.InputError, match=message):
        vtm.Model.from_urdf(typed(tmp_path), xacro_args=given)


def test_a_plain_urdf_takes_no_arguments():
    with pytest.raises(vtm.InputError, match='plain URDF, so it has no xacro argument "kind"'):
        vtm.Model.from_urdf("ball", xacro_args=ARGUMENTS)
