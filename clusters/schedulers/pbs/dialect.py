from collections.abc import Mapping

from clusters.schedulers.pbs import arrays, interactive, job_shell, output, reports, setup, submit, submit_line
from clusters.schedulers.pbs.script import editing, names, reading
from clusters.schedulers.scripts import Flavour
from clusters.shell import Command


class PbsDialect:
    name, title, marker = "pbs", "PBS", "#PBS"
    has_accounts = False
    index_in_path = output.INDEX
    job_shell = job_shell.JOB_SHELL
    routes_jobs = True
    queue_names_script = False
    records_every_run = False
    records_uids = False
    owner_may_requeue = False
    appends_live_output = True
    has_index_lists = False
    joined_output: Mapping[str, str] = {"join": "oe"}
    live_output: Mapping[str, str] = {"keep": "oed"}
    access_tool = "qmgr"

    read = staticmethod(reading.read)
    set_field = staticmethod(editing.set_field)
    add_component = staticmethod(editing.add_chunk)
    remove_component = staticmethod(editing.remove_chunk)
    legal_name = staticmethod(names.legal_name)
    without_directives = staticmethod(editing.without_directives)
    output_folder = staticmethod(output.folder_of)
    completed_from_script = staticmethod(output.from_script)
    interactive_command = staticmethod(interactive.new_job)
    attach_command = staticmethod(interactive.attach)
    rerun_tasks = staticmethod(arrays.rerun_tasks)
    access_setup = staticmethod(setup.lines)
    invocations = staticmethod(submit_line.invocations)
    with_options = staticmethod(submit_line.with_options)
    read_submit_reply = staticmethod(submit.read_reply)
    member_id = staticmethod(reports.member_id)

    def nodes_in(self, node_list: str) -> list[str]:
        return node_list.split(",") if node_list else []

    def makes_output_folders(self, version: str) -> bool:
        return False

    def request_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {}

    def with_variables(self, script: str, variables: Mapping[str, str], flavour: Flavour) -> str:
        return script

    def submit_command(self, name: str = "", script: str | None = None) -> Command:
        """A PBS job starts a shell of its own, so the person's variables do not bear on qsub."""
        return submit.command(name)

    def node_to_request(self, own_name: str) -> str:
        return own_name.partition(".")[0]
