"""A person's files on a cluster, reached as that person. Any function may raise ValidationError or ClusterError."""
