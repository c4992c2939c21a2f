# This chart has no values. Its definitions stay when it is uninstalled, because deleting one stops every route server
# in the cluster.
