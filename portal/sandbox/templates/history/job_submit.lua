-- A sample of a site's rules. A job that is charged to a laboratory must name its partition.
-- While the file below exists, every job must.
local STRICT = "$root/etc/job_submit.strict"

local function is_strict()
    local file = io.open(STRICT)
    if file then
        file:close()
    end
    return file ~= nil
end

function slurm_job_submit(job, partitions, uid)
    local account = job.account or job.default_account
    local is_charged = account ~= nil and account ~= "general"
    if job.partition == nil and (is_charged or is_strict()) then
        slurm.log_user("Sample site rule: name a partition with --partition.")
        return slurm.ESLURM_ACCESS_DENIED
    end
    if job.partition == "prio" then
        slurm.log_user("Sample site notice: prio is charged double.")
    end
    return slurm.SUCCESS
end

function slurm_job_modify(change, job, partitions, uid)
    return slurm.SUCCESS
end
