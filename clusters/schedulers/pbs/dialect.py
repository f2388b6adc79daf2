from collections.abc import Mapping

from clusters.schedulers.pbs import job_shell, output, reports, submit, submit_line
from clusters.schedulers.pbs.script import editing, names, reading
from clusters.schedulers.scripts import Flavour


class PbsDialect:
    name, title, marker = "pbs", "PBS", "#PBS"
    has_accounts = False
    index_in_path = output.INDEX
    job_shell = job_shell.JOB_SHELL

    read = staticmethod(reading.read)
    set_field = staticmethod(editing.set_field)
    add_component = staticmethod(editing.add_chunk)
    remove_component = staticmethod(editing.remove_chunk)
    legal_name = staticmethod(names.legal_name)
    without_directives = staticmethod(editing.without_directives)
    output_folder = staticmethod(output.folder_of)
    completed_from_script = staticmethod(output.from_script)
    submit_command = staticmethod(submit.command)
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
