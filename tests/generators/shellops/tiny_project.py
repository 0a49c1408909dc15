"""A workspace of four files, with orders and apps, and candidates over it."""

from dataclasses import replace

from taskmill.generators.shellops import aggregations, filters, record_edits
from taskmill.generators.shellops.candidate import ShellOpsCandidate
from taskmill.generators.shellops.file_formats import config_files, line_records
from taskmill.generators.shellops.project import Collection, RecordField, SkipRule, WorkspaceView
from taskmill.generators.shellops.record_query import RecordQuery
from taskmill.generators.shellops.task_plan import TaskPlan
from taskmill.schemas.workspace import Workspace

ID, CITY = RecordField("id", "id", "id", "numbered {}"), RecordField("city", "city", "category", "from {}")
TOTAL, REPLICAS = (
    RecordField("total", "total", "number", "worth {}"),
    RecordField("replicas", "replicas", "number", "of {}"),
)
ORDERS = Collection("order", "in", {"*.csv": line_records.CSV}, (ID, CITY, TOTAL), "See {files}.")
APPS = Collection("app", "apps", {"*.json": config_files.JSON}, (CITY, REPLICAS), "See {files}.")
VIEW = WorkspaceView(
    Workspace(
        {
            "in/a b.csv": 'id,note,city,total\r\nw,"one, two",Oslo,40\r\n'
            "x,,Oslo,31\r\ny,,Lima,90\r\nz,,Lima,90\r\n",
            "in/old/a.csv": "id,note,city,total\nv,,Oslo,77\n",
            "apps/a.json": config_files.JSON.write({"city": "Oslo", "replicas": 2, "port": 1}),
            "apps/b.json": config_files.JSON.write({"city": "Lima", "replicas": 3, "port": 2}),
        }
    ),
    (SkipRule("in/old/*", "Ignore `in/old/`."),),
)
OSLO, LIMA = filters.HasValue(CITY, ("Oslo",)), filters.HasValue(CITY, ("Lima",))
SUM = aggregations.Total((TOTAL,))


def question(aggregation, *narrowing, view=VIEW):
    return ShellOpsCandidate(
        "test", "aggregate", "standard", TaskPlan(view, RecordQuery(ORDERS, narrowing), (), aggregation)
    )


def setting(value):
    plan = TaskPlan(
        replace(VIEW, skips=()), RecordQuery(APPS, (OSLO,)), (record_edits.SetValue(APPS, REPLICAS, value),)
    )
    return ShellOpsCandidate("test", "edit", "standard", plan)
