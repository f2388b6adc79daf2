from clusters.schedulers.slurm import job_shell, output, submit
from clusters.schedulers.slurm.script import editing, reading


class SlurmDialect:
    job_shell = job_shell.JOB_SHELL

    read = staticmethod(reading.read)
    set_field = staticmethod(editing.set_field)
    add_component = staticmethod(editing.add_component)
    remove_component = staticmethod(editing.remove_component)
    output_folder = staticmethod(output.folder_of)
    with_output_paths = staticmethod(output.from_script)
    submit_command = staticmethod(submit.command)
    read_submit_reply = staticmethod(submit.read_reply)
