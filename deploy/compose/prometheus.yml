global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: morava
    authorization:
      credentials_file: /run/credentials/metrics-token
    # A name has one address for each replica.
    dns_sd_configs:
      - type: A
        port: 7700
        refresh_interval: 10s
        names: [gateway, preprocessing, segmentation, features, classifier, reliability, optimizer, optimizer-worker,
                simulation, tables, console]
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: component
