import os

# Once a test has used Spark Connect, gRPC's handlers for fork() can kill the child that starts a local session's Java.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
