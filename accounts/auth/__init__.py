"""How people prove who they are.

1. They sign in with one of `passwords` or by `single_sign_on`, within `rate_limits`, and then give a `second_factor`.
2. Programs use `tokens`. On the cluster people use `own_keys`, which `ssh_keys` reads.
3. `addresses` changes where a password link goes, and `credentials` revokes any of these.

`administrators` sees to it that one of them can always sign in.
"""
