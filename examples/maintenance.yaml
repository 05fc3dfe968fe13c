# Creating this NodeMaintenance cordons and drains the node. Deleting it returns the node to service.
apiVersion: slipway.sh/v1alpha1
kind: NodeMaintenance
metadata:
  name: worker-1-fans
spec:
  nodeName: worker-1
  reason: Replacing the fans
  # Optional. Without a deadline, the drain has no time limit.
  deadline: {after: 1h, then: Fail}
