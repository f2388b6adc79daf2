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

- name: Make its .ssh folder
  ansible.builtin.file:
    path: "{{ cluster_portal_login.home }}/.ssh"
    state: directory
    follow: false
    owner: "{{ cluster_portal_operator }}"
    mode: "0700"

- name: Let the portal log in as the operator
  ansible.builtin.lineinfile:
    path: "{{ cluster_portal_login.home }}/.ssh/authorized_keys"
    line: "{{ cluster_portal_operator_key }}"
    create: true
    owner: "{{ cluster_portal_operator }}"
    mode: "0600"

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
