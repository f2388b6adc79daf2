- name: Read the accounts
  ansible.builtin.command: sacctmgr -nP show account format=Account
  register: cluster_portal_accounts
  changed_when: false
  check_mode: false

- name: Make those that are missing
  ansible.builtin.command:
    argv: [sacctmgr, -i, add, account, "{{ item }}"]
  loop: "{{ cluster_portal_slurm_accounts | difference(cluster_portal_accounts.stdout_lines) }}"
  changed_when: true

- name: Read the operator's rights
  ansible.builtin.command:
    argv: [sacctmgr, -nP, show, user, "{{ cluster_portal_operator }}", format=AdminLevel]
  register: cluster_portal_level
  changed_when: false
  check_mode: false

- name: Add the operator
  ansible.builtin.command:
    argv: [sacctmgr, -i, add, user, "{{ cluster_portal_operator }}", "account={{ cluster_portal_slurm_accounts[0] }}"]
  when: cluster_portal_level.stdout == ""
  changed_when: true

- name: Give it the right to manage associations
  ansible.builtin.command:
    argv: [sacctmgr, -i, modify, user, "{{ cluster_portal_operator }}", set, AdminLevel=Operator]
  when: cluster_portal_level.stdout in ["", "None"]
  changed_when: true
