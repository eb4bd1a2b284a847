a field is dropped:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            rollingUpdate:
              maxSurge: 25%
              maxUnavailable: 25%
            type: RollingUpdate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
a function of Helm 4:
  failed: true
  message: 'exit status 1: Error: UPGRADE FAILED: parse error at (app/templates/a.yaml:5):
    function "mustToYaml" not defined'
a hook:
  objects:
    ConfigMap NS/hook:
      content:
        data:
          a: c
      uid: made anew
a kept claim:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: b
      uid: new
    PersistentVolumeClaim NS/kept:
      content:
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Mi
          storageClassName: standard
          volumeMode: Filesystem
      uid: kept
a null default:
  objects:
    ConfigMap NS/app:
      content:
        data:
          has: "true"
      uid: kept
a null for a subchart:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: c
      uid: kept
    ConfigMap NS/sub:
      content:
        data:
          has: "false"
      uid: kept
chart format v3:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: c
      uid: kept
env twice:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            rollingUpdate:
              maxSurge: 25%
              maxUnavailable: 25%
            type: RollingUpdate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - env:
                - name: A
                  value: a
                - name: A
                  value: b
                image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
port twice:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            rollingUpdate:
              maxSurge: 25%
              maxUnavailable: 25%
            type: RollingUpdate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                ports:
                - containerPort: 80
                  name: a
                  protocol: TCP
                - containerPort: 80
                  name: b
                  protocol: TCP
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
recreate:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            type: Recreate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
recreate after a whole rollingUpdate:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            type: Recreate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
recreate after half a rollingUpdate:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            type: Recreate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
recreate with a null rollingUpdate:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            type: Recreate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
scaled:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 3
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            rollingUpdate:
              maxSurge: 25%
              maxUnavailable: 25%
            type: RollingUpdate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
selector:
  failed: true
  message: 'exit status 1: Error: UPGRADE FAILED: cannot patch "app" with kind Deployment:
    Deployment.apps "app" is invalid: spec.selector: Invalid value: v1.LabelSelector{MatchLabels:map[string]string{"app":"two"},
    MatchExpressions:[]v1.LabelSelectorRequirement(nil)}: field is immutable'
the version of Helm:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: v3
      uid: kept
unknown field:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            rollingUpdate:
              maxSurge: 25%
              maxUnavailable: 25%
            type: RollingUpdate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
