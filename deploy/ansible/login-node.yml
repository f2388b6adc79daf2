# ansible-playbook -i HOST, -e @portal.yml login-node.yml
- name: Let Cluster Portal in
  hosts: all
  become: true
  gather_facts: false
  roles: [cluster_portal]
