PATH=$PATH:~/.local/bin  # where pip install --user puts it
# Kernels get Unix sockets too. On a TCP port, anyone on the node could read what they print.
export JUPYTER_RUNTIME_DIR=$SESSION_DIR/run
# The gateway lets in only the owner, and no other site's page, so Jupyter needs no token of its own.
exec jupyter-lab --no-browser --ServerApp.sock="$SOCKET" --KernelManager.transport=ipc \
  --IdentityProvider.token= --ServerApp.allow_remote_access=True --ServerApp.disable_check_xsrf=True
