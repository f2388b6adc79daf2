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

- name: Make the root of the projects' folders
  ansible.builtin.file:
    path: "{{ cluster_portal_project_root }}"
    state: directory
    owner: root
    mode: go-w,a+x
  when: cluster_portal_project_root | length > 0

- name: Say what it may touch
  vars:
    usual:
      group: "{{ cluster_portal_group }}"
      uid_min: 20000
      uid_max: 29999
      sacctmgr: /usr/bin/sacctmgr
    folders:
      project_folders: "{{ cluster_portal_project_groups | combine({'root': cluster_portal_project_root}) }}"
    chosen: "{{ usual | combine(folders if cluster_portal_project_root else {}) }}"
  ansible.builtin.copy:
    content: "{{ chosen | combine(cluster_portal_helper_config) | to_nice_json }}\n"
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
