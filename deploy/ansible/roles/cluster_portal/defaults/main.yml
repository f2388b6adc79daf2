# The two public keys are on the cluster's connection page, and in what load_site prints.
cluster_portal_operator: portal
cluster_portal_operator_key: ""
# Without it, sshd is left alone.
cluster_portal_ca_key: ""
cluster_portal_group: portal-users
cluster_portal_sshd_pid_file: /run/sshd.pid

# The file from `cluster-portal write_helper`. Without it, the portal makes no accounts.
cluster_portal_helper_file: ""
cluster_portal_helper_path: /usr/local/sbin/cluster-portal-helper
# Added to helper.json; docs/provisioning.md has the keys. On PBS, give qmgr.
cluster_portal_helper_config: {}
# Where the helper makes projects' shared folders, on a disk that all nodes mount. Without it, it makes none.
cluster_portal_project_root: ""
# The groups that it makes for projects that have none. With {}, it uses only those that its configuration lists.
cluster_portal_project_groups: {group_prefix: project-, gid_min: 30000, gid_max: 30999}

# Slurm accounts to make. The operator joins the first, and gets the right to manage them.
cluster_portal_slurm_accounts: []
