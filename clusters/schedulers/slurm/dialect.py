from clusters.schedulers.slurm import environment, job_shell, nodes, output, submit, submit_line
from clusters.schedulers.slurm.script import editing, reading


class SlurmDialect:
    name, title, marker = "slurm", "Slurm", "#SBATCH"
    has_accounts = True
    index_in_path = "%a"
    job_shell = job_shell.JOB_SHELL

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
    nodes_in = staticmethod(nodes.expand)

    def legal_name(self, title: str) -> str:
        return title

    def member_id(self, job_id: str, index: str) -> str:
        return f"{job_id}_{index}"
