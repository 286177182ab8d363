apiVersion: 1
providers:
  - name: morava
    folder: Morava
    type: file
    options:
      path: /etc/morava/dashboards
