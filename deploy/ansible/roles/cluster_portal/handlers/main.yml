- name: Reload sshd
  ansible.builtin.command:
    argv: [pkill, -HUP, --pidfile, "{{ cluster_portal_sshd_pid_file }}"]
  changed_when: true
