apiVersion: apps/v1
kind: Deployment
metadata:
  name: causalwire
spec:
  template:
    spec:
      containers:
        - name: causalwire
          env:
            - name: CAUSALWIRE_SCHEDULER
              value: tcp://causalwire-dask-scheduler:8786
