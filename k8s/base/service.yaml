apiVersion: v1
kind: Service
metadata:
  name: causalwire
spec:
  # Headless, so that callers see every replica. A cluster IP would pin each channel to one pod.
  clusterIP: None
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
      appProtocol: grpc
    - name: metrics
      port: 9090
      targetPort: metrics
