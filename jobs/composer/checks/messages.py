"""Each problem in plain words, and what its fix is called."""

import unicodedata
from typing import Any

from django.utils.translation import gettext_lazy as _

from clusters.schedulers.scripts import Problem
from jobs.composer.checks import pbs_messages

USE_NEAREST = _("Use %(nearest)s")
USE_MENDED = _("Use %(mended)s")
ASK_FOR_LESS = _("Request the maximum")
REMOVE_DEPENDENCY = _("Remove this dependency")

AMOUNTS = {
    "time_seconds": _("a time limit of at most %(most)s"),
    "nodes": _("at most %(most)s nodes"),
    "cpus": _("at most %(most)s cores"),
    "cpus_per_node": _("at most %(most)s cores on a node"),
    "memory_mib": _("at most %(most)s of memory"),
    "memory_per_node": _("at most %(most)s of memory on a node"),
    "gpus": _("at most %(most)s GPUs"),
    "gpus_per_node": _("at most %(most)s such GPUs on a node"),
}

MESSAGES: dict[str, tuple[Any, Any]] = {
    # The text
    "converted": (_("Windows line endings or a byte-order mark were removed."), None),
    "no_shebang": (
        _("The first line must start with #! and name the shell, or the script is rejected."),
        _("Add it as the first line"),
    ),
    "needs_bash": (_("The generated blocks are bash, and this script names another shell."), _("Use bash")),
    "oversized": (
        _(
            "Your recent runs with this name and size (%(runs)s in all) needed much less. This should do, and "
            "starts sooner: %(request)s."
        ),
        _("Request that"),
    ),
    # Directives that cannot be read
    "pasted_character": (
        _(
            "This line has a character pasted from a web page or a document: %(character)s. The scheduler reads "
            "only plain ASCII here."
        ),
        _("Use plain characters"),
    ),
    "unmatched_quote": (_("A quote on this line is not closed."), None),
    "leading_colon": (
        _("A word in a directive cannot start with a colon. Separate components with #SBATCH hetjob."),
        None,
    ),
    "unknown_option": (_("There is no option %(option)s. If it is your site's own, the site can declare it."), None),
    "misspelt_option": (_("There is no option %(option)s. The nearest is %(nearest)s."), USE_NEAREST),
    "ambiguous_option": (_("%(option)s could be any of %(choices)s. Write it in full."), None),
    "missing_value": (_("%(option)s needs a value."), None),
    "unexpected_value": (_("%(option)s takes no value."), _("Remove the value")),
    "missing_hyphens": (_("%(word)s needs two hyphens before it."), _("Add the hyphens")),
    "unquoted_space": (_("A value with a space needs quotes; without them, “%(word)s” is refused."), _("Add quotes")),
    "spaced_equals": (_("There must be no spaces around the =."), _("Remove the spaces")),
    "stray_word": (_("“%(word)s” is not an option. Put a # before a comment."), None),
    "bad_time": (_("“%(value)s” is not a time for %(option)s. Write minutes, HH:MM:SS or DAYS-HH:MM:SS."), USE_MENDED),
    "bad_memory": (_("“%(value)s” is not a size for %(option)s. Write a whole number with K, M, G or T."), USE_MENDED),
    "bad_count": (_("%(option)s needs a whole number above zero, not “%(value)s”."), USE_MENDED),
    "bad_value": (_("“%(value)s” is not a value that %(option)s takes."), None),
    "bad_array": (_("“%(value)s” is not a list of indices. Examples: 1-10, 1,3,7 or 0-100:5%%4."), USE_MENDED),
    "bad_gpus": (_("“%(value)s” is not a request for GPUs. Write a count, or MODEL:COUNT."), USE_MENDED),
    "conflict": (_("%(option)s and %(other)s cannot be used together."), _("Remove %(other)s")),
    "heterogeneous_array": (_("A heterogeneous job cannot be an array."), None),
    "too_many_components": (_("A job can have at most %(most)s components."), None),
    # Directives that do not do what they seem to
    "late_directive": (_("This directive comes after the first command, so it is ignored."), _("Move it up")),
    "nearly_a_directive": (
        _("This line is only a comment: a directive must have %(marker)s at the very start of the line."),
        _("Make it a directive"),
    ),
    "old_marker": (_("#SLURM is an old spelling of #SBATCH, which sbatch complains of."), _("Use #SBATCH")),
    "packjob": (_("packjob is the old spelling of hetjob. It still works."), _("Use hetjob")),
    "ignored_rest": (_("The rest of this line is ignored: %(text)s"), None),
    "one_hyphen": (
        _("With one hyphen, %(word)s is read as %(letter)s with the value “%(rest)s”."),
        _("Use two hyphens"),
    ),
    "equals_after_letter": (_("After %(option)s the = becomes part of the value: “%(value)s”."), _("Remove the =")),
    "variable_in_directive": (
        _("A directive is not shell code: %(variable)s stays just as it is written."),
        USE_MENDED,
    ),
    "tilde_in_directive": (
        _("In %(option)s, ~ is not expanded to your home directory. Write the full path."),
        None,
    ),
    "foreign_directive": (
        _("sbatch also obeys %(marker)s lines, and they override #SBATCH ones."),
        _("Comment them out"),
    ),
    # Commands
    "misspelt_variable": (_("The scheduler sets no $%(variable)s. The nearest is $%(nearest)s."), USE_NEAREST),
    "sets_cuda_devices": (
        _("The scheduler sets CUDA_VISIBLE_DEVICES to your GPUs. Overwriting it can take someone else's."),
        _("Comment it out"),
    ),
    "own_exit_trap": (
        _("exec, or an EXIT trap of your own, stops the generated blocks from cleaning up. Use at_exit COMMAND."),
        None,
    ),
    "shared_output": (_("If %(value)s is a file, every array task writes to that same one."), USE_MENDED),
    "another_array": (
        _("The rerun block is for some tasks of the array %(value)s, and this is no longer that array."),
        _("Remove the block"),
    ),
    "sweep_indices": (_("The sweep's values need the array indices %(mended)s, but the array has others."), USE_MENDED),
    "leaves_scratch": (_("This leaves scratch, so the commands after it do not run there."), _("Comment it out")),
    "missing_helper": (_("This block needs the block “%(name)s”, which is missing."), _("Restore the block")),
    "whole_home": (
        _("This copies your whole home directory to scratch. Choose a folder for the job, or name what to copy in."),
        _("Copy my whole home directory"),
    ),
    "old_staging": (
        _("This scratch block is an old one, which can overwrite files at home and delete results."),
        _("Replace it, and lose my edits to it"),
    ),
    "staging_replaced": (
        _(
            "The old scratch block could lose files, so it was replaced. A path such as data/in.txt now keeps its "
            "folders in scratch, and what you do not copy back stays there unless you choose to discard it."
        ),
        _("Remove the note"),
    ),
    # Another scheduler's
    "other_scheduler": (_("This script is for %(source)s, and this cluster runs %(target)s."), _("Convert it")),
    "left_behind": (_("This could not be converted: %(text)s"), _("Remove the note")),
    "foreign_variable": (_("This scheduler does not set %(word)s, and has nothing just like it."), None),
    "foreign_command": (_("%(word)s is another scheduler's command."), None),
    # This cluster
    "size_not_written": (
        _("sbatch does not know the named size %(value)s. It must be expanded into directives."),
        _("Expand it"),
    ),
    "unknown_size": (_("This cluster has no size named “%(value)s”."), USE_NEAREST),
    "unknown_partition": (_("There is no partition or queue “%(value)s”."), USE_NEAREST),
    "unknown_qos": (_("You cannot use the QOS “%(value)s” with this account and partition."), USE_NEAREST),
    "unknown_constraint": (_("No node in this partition has the feature “%(value)s”."), USE_NEAREST),
    "unknown_reservation": (_("No reservation “%(value)s” is known to be open to you."), _("Remove it")),
    "partition_locked": (_("%(partition)s is for members of %(project)s."), None),
    "project_archived": (_("%(partition)s belongs to %(project)s, which is archived. Choose another."), None),
    "partition_closed": (_("%(partition)s does not take your jobs."), USE_NEAREST),
    "wrong_account": (_("On %(partition)s your job needs the account %(nearest)s."), USE_NEAREST),
    "needs_qos": (_("On %(partition)s your job needs the QOS %(nearest)s."), USE_NEAREST),
    "over_limit": ("%(words)s", ASK_FOR_LESS),
    "never_starts": (_("%(words)s Slurm would accept this job, and never start it."), ASK_FOR_LESS),
    "limit_reached": (_("%(words)s For now, this job would stay pending."), None),
    "refused_for_now": (_("%(words)s Until some have ended, this job would be refused."), None),
    "larger_than_any_node": (_("No node is that large: %(partition)s has %(amount)s."), ASK_FOR_LESS),
    "no_such_gpus": (_("%(partition)s has no %(model)s GPUs."), USE_NEAREST),
    "does_not_fit": (_("Even when empty, %(partition)s cannot give all of this on the nodes asked for."), None),
    "session_refused": ("%(refusal)s", None),
    "maintenance": (
        _("It cannot end before the maintenance on %(start)s, so it may wait until after, or be cut short."),
        _("Request %(mended)s"),
    ),
    "dependency_failed": (
        _(
            "Job %(job)s has ended (%(state)s), so the dependency %(kind)s cannot be satisfied. PBS deletes this "
            "job; Slurm may run it."
        ),
        REMOVE_DEPENDENCY,
    ),
    "dependency_met": (
        _("Job %(job)s has already ended (%(state)s), so there is nothing to wait for."),
        REMOVE_DEPENDENCY,
    ),
    "dependency_unknown_to_pbs": (
        _("Job %(job)s is not in the queue. Unless PBS still has it in its history, this job ends without running."),
        REMOVE_DEPENDENCY,
    ),
    "dependency_unknown_to_slurm": (
        _("Job %(job)s is not in the queue, so this job would start without waiting."),
        REMOVE_DEPENDENCY,
    ),
    # Asked of the cluster
    "missing_folder": (
        _("The folder %(folder)s does not exist, and the job would fail for it."),
        _("Create the folder"),
    ),
    "closed_folder": (_("You cannot write in %(folder)s, so the job could not save its output."), None),
    "output_folder_varies": (_("The folder in %(value)s is not created, and the job fails unless it exists."), None),
    "nodes_on_demand": (_("The dry run finds no nodes, which is usual here: they are created for pending jobs."), None),
    "private_nodes_out_of_service": (_("It cannot start now. You can submit it to wait."), None),
    "nodes_out_of_service": (
        _("It cannot start while these nodes are drained, down or reserved: %(nodes)s. You can submit it to wait."),
        None,
    ),
    "reservation_not_begun": (_("Its reservation has not begun. You can submit it to wait."), None),
    "scheduler_refuses": (_("The scheduler would refuse this job: %(refusal)s"), None),
    **pbs_messages.MESSAGES,
}


def describe(problem: Problem) -> tuple[str, str]:
    """The message, and the label of the fix or ""."""
    details = {
        name: value if len(str(value)) < 1000 else f"{str(value)[:80]}…" for name, value in problem.details.items()
    }
    if "amount" in details:
        details["amount"] = AMOUNTS[str(details["amount"])] % details
    if "character" in details:
        details["character"] = unicodedata.name(str(details["character"])).lower()
    message, fix = MESSAGES[problem.code]
    text = message % details + (f" {pbs_messages.instead(details)}".rstrip() if "instead" in details else "")
    return text.replace("  ", " "), fix % details if fix and problem.fix else ""
