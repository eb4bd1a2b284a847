apiVersion: rehearse/v1
kind: Scenario
name: data-left-behind
description: Ways in which a pod comes back Ready without its files. Shell scripts stand in for the programs.
settle: 5s
drain: never
stack:
  kubernetes: {version: 1.31, workers: 0}
  stores:
    helm:
      chart: ../../../fixtures/charts/store
      values:
        stores:
          folder: {}
          mount: {}
          sub-path: {}
          claim: {}
          empty-dir: {}
          file: {script: 'exec 3<>/data/old.db; date >&3'}
          both: {strategy: RollingUpdate, script: 'exec 3<>/data/db; date >&3'}
steps:
  - upgrade:
      stores:
        helm:
          values:
            stores:
              folder: {dir: /data/v2}
              # The program goes on writing to /data, which is now the container's own.
              mount: {mountPath: /var/lib/store}
              sub-path: {subPath: store}
              claim: {claims: [storage]}
              empty-dir: {claims: []}
              file: {script: 'exec 3<>/data/new.db; date >&3'}
              both: {version: 2, strategy: RollingUpdate, script: 'exec 3<>/data/db; date >&3'}
expect:
  - {kind: lost, cause: left-behind, name: folder-data}
  - {kind: lost, cause: left-behind, name: mount-data}
  - {kind: lost, cause: left-behind, name: sub-path-data}
  - {kind: lost, cause: left-behind, name: claim-data}
  - {kind: lost, cause: left-behind, name: empty-dir-data}
  - {kind: lost, cause: left-behind, name: file-data}
  - {kind: lost, cause: two-writers, name: both-data}
