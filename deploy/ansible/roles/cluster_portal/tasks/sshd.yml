- name: Save the CA's public key
  ansible.builtin.copy:
    content: "{{ cluster_portal_ca_key }}\n"
    dest: /etc/ssh/cluster-portal-ca.pub
    mode: "0644"

- name: End sshd_config with the Match block
  ansible.builtin.blockinfile:
    path: /etc/ssh/sshd_config
    marker: "# {mark} Cluster Portal"
    block: |
      Match Group {{ cluster_portal_group }}
          TrustedUserCAKeys /etc/ssh/cluster-portal-ca.pub
    validate: /usr/sbin/sshd -t -f %s
  notify: Reload sshd
