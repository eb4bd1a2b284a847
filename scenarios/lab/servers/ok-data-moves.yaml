apiVersion: rehearse/v1
kind: Scenario
name: ok-data-moves
description: Upgrades that move their files rightly, or that rightly leave some unread. Shell scripts stand in for the programs.
settle: 5s
stack:
  kubernetes: {version: 1.31, workers: 0}
  stores:
    helm:
      chart: ../../../fixtures/charts/store
      values:
        stores:
          moved: {}
          copied: {}
          mount: {}
          uploads: {script: 'date >/data/logo.png'}
          segments: {script: &segments 'exec 3>/data/events-$(date +%s).bin 4>/data/$HOSTNAME.log; date >&3; date >&4'}
          backups: {script: &backups 'd=/data/$(date +%Y%m%d%H%M%S); mkdir $d; date >$d/dump.sql'}
          shared: {strategy: RollingUpdate}
steps:
  - upgrade:
      stores:
        helm:
          values:
            stores:
              moved: {dir: /data/v2, before: 'cd /claims/data; mkdir -p v2; [ ! -e state.db ] || mv state.db v2'}
              copied: {claims: [storage, data], before: 'cp -n /claims/data/state.db /claims/storage'}
              mount: {mountPath: /var/lib/store, dir: /var/lib/store}
              uploads: {script: 'true'}
              segments: {version: 2, script: *segments}
              backups: {version: 2, script: *backups}
              shared: {version: 2, strategy: RollingUpdate}
expect:
  - {kind: lost, cause: two-writers, name: shared-data, status: warning}
