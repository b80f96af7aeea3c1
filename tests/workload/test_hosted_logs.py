"""One log, in the wrappings that hosts and collectors give it."""

import json

import pytest

from joinwise.workload import read_workload

TIME, STAMP = "2027-01-02 09:00:00.000 UTC", "2027-01-02T09:00:00.123456Z"
SQL = "SELECT o.id FROM orders o\nWHERE o.name = $1\n\nLIMIT 5"
TEXT, DETAIL = f"duration: 900.000 ms  execute <unnamed>: {SQL}", "parameters: $1 = 'u4'"
ENTRIES = [f"{TIME} [71] LOG:  {TEXT}".replace("\n", "\n\t"), f"{TIME} [71] DETAIL:  {DETAIL}"]
LINES = "\n".join(ENTRIES).split("\n")
RECORD = {"process_id": "71", "error_severity": "LOG", "message": TEXT, "detail": DETAIL}


def framed(frame, tab="\t"):
    return [frame.format(n) + line.replace("\t", tab) for n, line in enumerate(LINES, 1)]


def docker(text):
    return json.dumps({"log": text, "stream": "stderr", "time": STAMP})


HEROKU = framed(STAMP + " app[postgres.71]: [BLUE] [3-{}] ")
WRAPPED = {
    "heroku": HEROKU,
    "rsyslog": framed("Jan  2 09:00:00 db postgres[71]: [3-{}] ", "#011"),
    "syslog's long lines": [
        f"db postgres[71]: [3-{n}] {line}" for n, line in enumerate([LINES[0][:-9], LINES[0][-9:], *LINES[1:]], 1)
    ],
    "journalctl": ["-- Logs begin --", *map(str.rstrip, framed("Jan 02 09:00:00 db postgres[71]: ", " " * 8))],
    "journald": [json.dumps({"_PID": "71", "MESSAGE": line}) for line in LINES],
    "compose": framed("db-1  | "),
    "timestamps": framed("2027-01-02T09:00:00.12345{}Z "),
    "kubernetes": [
        f"{STAMP} stderr P {LINES[0][:70]}",
        *(f"{STAMP} stderr F {each}" for each in [LINES[0][70:], *LINES[1:]]),
    ],
    "docker": [docker(LINES[0][:70]), docker(LINES[0][70:] + "\n"), *(docker(line + "\n") for line in LINES[1:])],
    "cloud sql": [json.dumps({"severity": "INFO", "textPayload": each}) for each in ENTRIES],
    "cloud sql without tabs": [json.dumps({"textPayload": each.replace("\t", "")}) for each in ENTRIES],
    "gcloud": [json.dumps([{"textPayload": ENTRIES[n], "timestamp": f"09:0{n}"} for n in (1, 0)], indent=2)],
    "cloudnativepg": [json.dumps({"logger": "postgres", "record": RECORD})],
    "cloudnativepg with timestamps": [f"{STAMP} {json.dumps({'record': RECORD})}"],
    "cloudwatch": [json.dumps({"events": [{"timestamp": 1, "message": each} for each in ENTRIES]}, indent=4)],
    "rds": [json.dumps({"LogFileData": "\n".join(LINES), "Marker": "0"}, indent=4)],
    "azure": [json.dumps({"properties": {"errorLevel": "LOG", "processId": 71, "message": TEXT, "detail": DETAIL}})],
    "azure with prefixes": [json.dumps({"properties": {"errorLevel": "LOG", "message": each}}) for each in ENTRIES],
}


def read(file, lines):
    file.write_text("\n".join(lines) + "\n")
    return read_workload([file])


@pytest.mark.parametrize("suffix", [".log", ".json", ".txt"])
@pytest.mark.parametrize("host", WRAPPED)
def test_the_statement_is_whole(tmp_path, host, suffix):
    workload = read(tmp_path / f"pg{suffix}", WRAPPED[host])
    found = [(each.text.replace("\n\n", "\n"), each.samples, each.seconds) for each in workload.statements]
    assert found == [(SQL.replace("\n\n", "\n"), ({"1": "'u4'"},), 0.9)]
    assert len(workload.problems) == (host == "journalctl")


def test_the_lines_of_two_sessions_may_alternate(tmp_path):
    other = [line.replace("71]", "72]").replace("orders", "others") for line in HEROKU]
    workload = read(tmp_path / "pg.log", [line for pair in zip(HEROKU, other, strict=True) for line in pair])
    assert [each.text for each in workload.statements] == [SQL, SQL.replace("orders", "others")]


@pytest.mark.parametrize(
    "lines",
    [
        [HEROKU[0], *HEROKU[2:]],
        [LINES[0], "another frame> " + LINES[1]],
        [LINES[0], "where o.name = 'hunter2'"],
        [docker(LINES[0] + "\n"), docker(LINES[1] + "\n")[:-9]],
    ],
)
def test_a_statement_that_lost_a_line_is_left_out(tmp_path, lines):
    workload = read(tmp_path / "pg.log", lines)
    assert not workload.statements
    assert "further lines" in workload.problems[-1] and "hunter2" not in str(workload.problems)


def test_another_programs_line_costs_no_statement(tmp_path):
    workload = read(tmp_path / "pg.log", [*LINES, "cp: cannot stat 'x': No such file or directory"])
    assert [each.text for each in workload.statements] == [SQL]
