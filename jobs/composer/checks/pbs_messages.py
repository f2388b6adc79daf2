"""The problems that only a PBS script has."""

from typing import Any

from django.utils.translation import gettext_lazy as _

USE_NEAREST = _("Use %(nearest)s")
USE_MENDED = _("Use %(mended)s")
ASK_FOR_THAT = _("Request that instead")
REMOVE = _("Remove it")
CONVERT = _("Convert from Torque")

MESSAGES: dict[str, tuple[Any, Any]] = {
    # Directives that cannot be read
    "pbs_unknown_option": (_("qsub has no option %(option)s. Its options are one hyphen and one letter."), None),
    "pbs_trailing_comment": (_("A #PBS line cannot end in a comment."), _("Move the comment to its own line")),
    "pbs_stray_word": (_("“%(word)s” is not an option."), None),
    "pbs_spaced_list": (_("A list of resources has no spaces in it, so “%(word)s” is refused."), _("Remove the space")),
    "pbs_bad_value": (_("“%(value)s” is not a value for %(option)s. Example: %(such)s."), None),
    "pbs_bad_time": (_("“%(value)s” is not a time for %(option)s. Write HOURS:MM:SS; there are no days."), USE_MENDED),
    "pbs_no_time": (_("To PBS a walltime of zero is no time at all, and the job is killed at once."), REMOVE),
    "pbs_bad_memory": (_("“%(value)s” is not a size for %(option)s. Write a whole number with mb or gb."), USE_MENDED),
    "pbs_bad_array": (
        _("“%(value)s” is not an array to PBS, which takes one range of two or more, such as 1-10 or 0-100:5."),
        None,
    ),
    "pbs_bad_select": (
        _(
            "“%(value)s” is not a valid select statement. Example: 2:ncpus=4:mem=8gb, with each resource once in "
            "a chunk."
        ),
        None,
    ),
    "pbs_bad_name": (
        _("PBS refuses the name “%(value)s”. It can be %(mended)s there, and keep its title in the portal."),
        USE_MENDED,
    ),
    "pbs_bad_path": (_("The path for %(option)s can have only ASCII characters, and no colon."), None),
    "pbs_interactive": (_("An interactive job needs a terminal, so it cannot be submitted from here."), REMOVE),
    "pbs_too_old": (_("This server is PBS %(version)s, which does not have %(text)s."), REMOVE),
    "pbs_beside_select": (
        _("With select or place, %(resource)s must be inside the select statement."),
        _("Move it into select"),
    ),
    "pbs_place_alone": (_("place needs a select statement."), _("Add a select statement")),
    "pbs_not_in_chunk": (
        _("%(resource)s is a job-wide resource, and cannot be inside the select statement."),
        _("Move it out of select"),
    ),
    "pbs_unknown_resource": (
        _("This server has no resource “%(resource)s”. It may give the job an id and then discard it."),
        USE_NEAREST,
    ),
    "torque_only": (_("%(text)s is for Torque, and PBS refuses it."), CONVERT),
    # Directives that do not do what they seem to
    "torque_nodes": (_("%(text)s is Torque syntax. PBS still accepts it, but prefers a select statement."), CONVERT),
    "pbs_doubtful_resource": (
        _("Unless “%(resource)s” is your site's own resource, you probably mean %(nearest)s."),
        USE_NEAREST,
    ),
    "pbs_short_time": (_("The last part of a walltime is seconds, so %(value)s is not a number of hours."), USE_MENDED),
    "pbs_bytes": (_("With no unit, mem=%(value)s is that many bytes."), USE_MENDED),
    "pbs_first_wins": (
        _("When a resource is repeated, PBS uses the first value, so %(resource)s is %(first)s."),
        USE_MENDED,
    ),
    "pbs_kept_at_home": (
        _("With -k %(value)s the output goes to your home directory, and -o is ignored."),
        _("Remove -k"),
    ),
    "pbs_blocks": (_("With block=true qsub waits for the job to end, and the portal is slow to find it."), REMOVE),
    "pbs_late_shebang": (_("A #! line works only as the first line of the script."), _("Add it as the first line")),
    "pbs_names_server": (_("A queue that is named with a server is not checked against any limits."), None),
    "pbs_ignores_sbatch": (_("PBS ignores #SBATCH lines."), None),
    "pbs_starts_at_home": (
        _("PBS starts a job in your home directory, so ./ is not the job's folder."),
        _("Change to the job's folder first"),
    ),
    # Requests that can never run
    "pbs_routed_only": (_("%(partition)s accepts jobs only through the routing queue %(nearest)s."), USE_NEAREST),
    "pbs_no_destination": (_("No destination of %(partition)s takes this job (%(ranges)s)."), ASK_FOR_THAT),
    "pbs_over_job_limit": (_("%(partition)s takes jobs of at most %(limit)s."), ASK_FOR_THAT),
    "pbs_under_job_limit": (_("%(partition)s takes jobs of at least %(limit)s."), ASK_FOR_THAT),
    "pbs_over_user_limit": (
        _("This would wait for ever in %(partition)s, where one person may run at most %(limit)s."),
        ASK_FOR_THAT,
    ),
    "pbs_over_shared_limit": (
        _("This would wait for ever in %(partition)s, where everyone together may run at most %(limit)s."),
        ASK_FOR_THAT,
    ),
    "pbs_over_group_limit": (
        _("This would wait for ever in %(partition)s, where your group may run at most %(limit)s."),
        ASK_FOR_THAT,
    ),
    "pbs_over_project_limit": (
        _("This would wait for ever in %(partition)s, where its project may run at most %(limit)s."),
        ASK_FOR_THAT,
    ),
    "pbs_queue_full": (
        _("%(partition)s would refuse this job: with those already there, it would pass a limit of %(limit)s."),
        ASK_FOR_THAT,
    ),
    "pbs_chunk_over_host": (
        _("A chunk must fit on one host, and the largest that serves %(partition)s has %(limit)s."),
        ASK_FOR_THAT,
    ),
    "pbs_chunk_too_large": (
        _("A chunk must fit on one vnode, and the largest that serves %(partition)s has %(limit)s."),
        ASK_FOR_THAT,
    ),
    "pbs_no_such_vnode": (_("No vnode that serves %(partition)s matches %(value)s."), ASK_FOR_THAT),
    "pbs_does_not_fit": (
        _("Even when empty, the vnodes that serve %(partition)s cannot hold these chunks, placed as asked."),
        ASK_FOR_THAT,
    ),
}


def instead(details: dict[str, object]) -> str:
    if not details["instead"]:
        return _("The same resources can run for at most %(longest)s.") % details if details["longest"] else ""
    if details["longest"]:
        return _("The closest request that can run is %(instead)s, for at most %(longest)s.") % details
    return _("The closest request that can run is %(instead)s.") % details
