from collections.abc import Mapping

from clusters.schedulers.scripts import Component
from clusters.schedulers.slurm import arrays, environment, job_shell, nodes, output, setup, submit, submit_line
from clusters.schedulers.slurm.script import editing, reading


class SlurmDialect:
    name, title, marker = "slurm", "Slurm", "#SBATCH"
    has_accounts = True
    index_in_path = "%a"
    job_shell = job_shell.JOB_SHELL
    routes_jobs = False
    queue_names_script = True
    records_every_run = True
    records_uids = True
    owner_may_requeue = True
    appends_live_output = False
    has_index_lists = True
    joined_output: Mapping[str, str] = {}
    live_output: Mapping[str, str] = {}
    access_tool = "sacctmgr"

    read = staticmethod(reading.read)
    set_field = staticmethod(editing.set_field)
    add_component = staticmethod(editing.add_component)
    remove_component = staticmethod(editing.remove_component)
    without_directives = staticmethod(editing.without_directives)
    output_folder = staticmethod(output.folder_of)
    makes_output_folders = staticmethod(output.makes_folders)
    completed_from_script = staticmethod(output.from_script)
    submit_command = staticmethod(submit.command)
    invocations = staticmethod(submit_line.invocations)
    with_options = staticmethod(submit_line.with_options)
    request_variables = staticmethod(environment.of_the_request)
    with_variables = staticmethod(environment.with_variables)
    read_submit_reply = staticmethod(submit.read_reply)
    rerun_tasks = staticmethod(arrays.rerun_tasks)
    access_setup = staticmethod(setup.lines)
    nodes_in = staticmethod(nodes.expand)

    def legal_name(self, title: str) -> str:
        return title

    def member_id(self, job_id: str, index: str) -> str:
        return f"{job_id}_{index}"

    def interactive_command(self, asked: Component) -> None:
        return None

    def attach_command(self, job_id: str, host: str | None) -> list[str]:
        return ["srun", f"--jobid={job_id}", "--overlap", "--pty", "bash", "-l"]

    def node_to_request(self, own_name: str) -> str:
        return own_name
