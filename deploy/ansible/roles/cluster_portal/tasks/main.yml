- name: Require the operator's key
  ansible.builtin.assert:
    that: cluster_portal_operator_key is match("ssh-")
    fail_msg: Set cluster_portal_operator_key to the line on the cluster's connection page.

- name: Make the operator's login
  ansible.builtin.user:
    name: "{{ cluster_portal_operator }}"
    shell: /bin/bash
    password: "*"
    update_password: on_create
  register: cluster_portal_login

# As the operator: root would follow a link in that home, and write to any file at its end.
- name: Let the portal log in as the operator
  ansible.builtin.command:
    argv:
      - su
      - "{{ cluster_portal_operator }}"
      - -s
      - /bin/sh
      - -c
      - >-
        umask 077; cd "$1" && mkdir -p .ssh || exit;
        grep -qsF "$2" .ssh/authorized_keys ||
        { printf '\n%s\n' "$2" >>.ssh/authorized_keys && echo key-added; }
      - sh
      - "{{ cluster_portal_login.home }}"
      - "{{ cluster_portal_operator_key | trim }}"
  register: cluster_portal_key
  changed_when: "'key-added' in cluster_portal_key.stdout"

- name: Make the group of portal users
  ansible.builtin.group:
    name: "{{ cluster_portal_group }}"
  when: (cluster_portal_ca_key ~ cluster_portal_helper_file) != ""

- name: Trust the CA for that group alone
  ansible.builtin.import_tasks: sshd.yml
  when: cluster_portal_ca_key != ""

- name: Install the helper
  ansible.builtin.import_tasks: helper.yml
  when: cluster_portal_helper_file != ""

- name: Prepare Slurm's accounting
  ansible.builtin.import_tasks: slurm.yml
  when: cluster_portal_slurm_accounts | length > 0
