import numpy as np
import pytest

from vtm_bullet import InputError
from vtm_bullet._formats.table_file import read_table
from vtm_bullet._formats.units import ANGLE, ANGULAR_SPEED, TIME, TORQUE


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "log.csv").write_bytes(text.encode(encoding))
    table = read_table(tmp_path / "log.csv")
    return table.numbers(table.column("time"), TIME), table.numbers(table.column("torque"), TORQUE)


SAVED = {
    "plain": "time,torque\n0,1.5\n0.5,-1250.25\n",
    "no last line end": "time,torque\n0,1.5\n0.5,-1250.25",
    "windows": "\ufefftime,torque\r\n0,1.5\r\n0.5,-1250.25\r\n",
    "semicolons": "sep=;\nTime;Torque\n0;1,5\n0,5;-1250,25\n",
    "semicolons and points": "time;torque\n0;1.5\n0.5;-1250.25\n",
    "tabs and decimal commas": "time\ttorque\n0\t1,5\n0,5\t-1250,25\n",
    "spaces": "  time [s]   torque (N m)\n  0   1.5\n  0.5 -1250.25\n",
    "numpy": "# made by a script\n# time torque\n0e0 1.5e0\n5e-1 -1.25025e3\n",
    "pandas": ",time,torque\n0,0,1.5\n1,0.5,-1250.25\n",
    "commas and tabs": "time,\ttorque\n0,\t1.5\n0.5,\t-1250.25\n",
    "quoted": '"time","torque"\n"0","1,5"\n"0,5","-1250,25"\n',
    "grouped": 'time,torque\n0,1.5\n0.5,"-1,250.25"\n',
    "grouped in German": "time;torque\n0;1,5\n0,5;−1.250,25\n",
    "grouped in French": "time;torque\n0;1,5\n0,5;-1\u202f250,25\n",
    "titles": 'Brake test; cell 4, "east\nRate,1000\nRobot,arm\n\ntime,torque\n0,1.5\n0.5,-1250.25\n',
    "empty rows and columns": ",,,\n,time,torque,\n,,,\n,0,1.5,\n\n,0.5,-1250.25,\n,,,\n",
    "comments": "time,torque\n# start\n0,1.5\n# 0.2,7\n0.5,-1250.25\n",
    "units": "TIME [ms], Torque (kNm)\n0, 0.0015\n500, -1.25025\n",
    "units in names": "time_ms,torque in kNm\n0,0.0015\n500,-1.25025\n",
    "units in a row": "time,torque\n[ms],[kNm]\n0,0.0015\n500,-1.25025\n",
    "units above": "Units,ms,kNm\nrun,time,torque\n1,0,0.0015\n1,500,-1.25025\n",
    "a title with a unit": "Load,kg\ntime,torque\n0,1.5\n0.5,-1250.25\n",
    "no units in a row": "time,torque\n-,-\n0,1.5\n0.5,-1250.25\n",
    "units under a line break": '"time\n[ms]",torque\n0,1.5\n500,-1250.25\n',
    "text beside": 'torque,note,time\n1.5,"slow; warm, dry",0\n-1250.25,,0.5\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    np.testing.assert_allclose(read(tmp_path, SAVED[form]), [[0, 0.5], [1.5, -1250.25]], rtol=1e-15)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    assert read(tmp_path, "Prüfung\ntime [µs];torque [N·m]\n500;1,5\n", encoding) == (0.0005, 1.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time;torque\n0;1\n1;1,234\n", ":3: .*could be 1.234 or 1234"),
        ("time;torque\n0,5;1.234\n", ":2: .*could be 1.234 or 1234"),
        ("time;torque\n0,5;1\n1;2.5\n", ":3: .*the table has decimal commas"),
        ("time,torque\n0,1\n0,5,1,5\n", ":3: the row has 4 cells"),
        ("time,torque,note\n0,1,a\n\n1,2\n", ":4: the row has 2 cells"),
        ("time,torque\n0,\n1,2\n", ':2: "torque" is empty'),
        ("time,torque\n0,1\n1,nan\n", ':3: "torque" is "nan"'),
        ("time,torque\nnan,NaN\n1,2\n", ':2: "time" is "nan"'),
        ("time,torque\n0,1\n1,1e300\n", ":3: .*too large"),
        ("time,torque\n0,1\n#N/A,2\n", ':3: "time" is "#N/A"'),
        ("time,torque\n0,1\n1,1e999\n", ":3: .*too large"),
        ("time,torque\n0,1\n1,1_0\n", ':3: "torque" is "1_0"'),
        ("time,torque\n0,1\nTotal,2\n", ':3: "time" is "Total"'),
        ('time,torque\n0,1\n1,"2\n2,3\n', ":3: a quote is not closed"),
        ("time [ms],torque [deg]\n0,1\n", ':1: the unit of "torque" is "deg", an angle'),
        ("time,torque\nms,kpm\n0,1\n", ":1: the unit .*not known"),
        ("time [s],torque\nms,Nm\n0,1\n", ':1: .*"s or ms"'),
        ("time,Torque,TORQUE [Nm]\n0,1,2\n", ":1: .*could both be"),
        ("title\ntime,torqe\n0,1\n", ':2: .*no column "torque". Did you mean "torqe"'),
        ("0,1\n1,2\n", "no header"),
        ("time,torque\n", "no header with rows"),
        ("", "no header"),
        pytest.param("time,torque\n0,1\n" + "1," * 60_000, ":3: the line is over the limit", id="wide"),
        pytest.param("time,torque\n0,1\n1," + "1" * 90_000 + "x", ':3: "torque" is "111', id="digits"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        read(tmp_path, text)


def test_a_column_that_is_asked_for_by_its_whole_title_keeps_its_unit(tmp_path):
    (tmp_path / "log.csv").write_text("a [deg],b_deg,c_deg_per_s,joint_s\n180,180,180,180\n")
    table = read_table(tmp_path / "log.csv")
    asked = {"a [deg]": ANGLE, "b_deg": ANGLE, "c_deg_per_s": ANGULAR_SPEED, "joint_s": ANGLE}
    assert [table.numbers(table.column(title), size)[0] for title, size in asked.items()] == [
        *[np.pi] * 3,
        180,
    ]
    with pytest.raises(InputError, match="an angle"):
        table.numbers(table.column("b_deg"), ANGULAR_SPEED)


@pytest.mark.parametrize("title", ["q°", "qDeg", "q1DEG", "q [deg] raw", "q {deg}", "q:deg"])
def test_degrees_are_seen_wherever_the_title_has_them(tmp_path, title):
    (tmp_path / "log.csv").write_text(f"time,{title}\n0,180\n", encoding="utf-8")
    table = read_table(tmp_path / "log.csv")
    assert table.numbers(table.column(title), ANGLE) == [np.pi]


def test_a_file_over_the_limit_is_not_read(tmp_path):
    with open(tmp_path / "log.csv", "wb") as file:
        file.truncate(129 << 20)
    with pytest.raises(InputError, match="limit for such a file is 128 MB"):
        read_table(tmp_path / "log.csv")


@pytest.mark.parametrize(
    "title", ["# time in ms", "Times [ms]", "Log (msec)", "Units: ms, Nm", "All is in milliseconds."]
)
def test_a_unit_in_a_title_is_not_passed_over(tmp_path, title):
    with pytest.raises(InputError, match=r'log\.csv:1: this line speaks of .*"time" has no unit'):
        read(tmp_path, f"{title}\n\ntime,torque\n0,1\n500,2\n")
    assert read(tmp_path, f"{title}\n\ntime [ms],torque\n0,1\n500,2\n")[0].tolist() == [0, 0.5]


@pytest.mark.parametrize(
    "title", ["# time in s", "Sampled every 8 ms", "Stop in 200 ms (rise 20 ms)", "Angles in deg"]
)
def test_other_talk_of_units_in_a_title_changes_nothing(tmp_path, title):
    assert read(tmp_path, f"{title}\n\ntime,torque\n0,1\n0.5,2\n")[0].tolist() == [0, 0.5]
