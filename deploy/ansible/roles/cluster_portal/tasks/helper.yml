- name: Copy the helper
  ansible.builtin.copy:
    src: "{{ cluster_portal_helper_file }}"
    dest: "{{ cluster_portal_helper_path }}"
    owner: root
    mode: "0755"

- name: Make the folder of its configuration
  ansible.builtin.file:
    path: /etc/cluster-portal
    state: directory
    owner: root
    mode: "0755"

- name: Say what it may touch
  vars:
    usual:
      group: "{{ cluster_portal_group }}"
      uid_min: 20000
      uid_max: 29999
      sacctmgr: /usr/bin/sacctmgr
  ansible.builtin.copy:
    content: "{{ usual | combine(cluster_portal_helper_config) | to_nice_json }}\n"
    dest: /etc/cluster-portal/helper.json
    owner: root
    mode: "0644"

- name: Let the operator run it
  ansible.builtin.copy:
    content: |
      {{ cluster_portal_operator }} ALL=(root) NOPASSWD: {{ cluster_portal_helper_path }} ""
    dest: /etc/sudoers.d/cluster-portal
    mode: "0440"
    validate: /usr/sbin/visudo -cf %s
