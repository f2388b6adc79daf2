PATH=$PATH:~/.local/bin
export TMPDIR=$SESSION_DIR  # It leaves notes there, in a folder that everyone may write.
exec tensorboard --logdir "$PWD" --host 127.0.0.1 --port "$PORT"
