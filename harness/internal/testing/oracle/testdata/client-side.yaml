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
a large CRD:
  failed: true
  message: 'exit status 1: The CustomResourceDefinition "widgets.NS.example.test"
    is invalid: metadata.annotations: Too long: must have at most 262144 bytes'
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
  message: 'exit status 1: The Deployment "app" is invalid: spec.selector: Invalid
    value: v1.LabelSelector{MatchLabels:map[string]string{"app":"two"}, MatchExpressions:[]v1.LabelSelectorRequirement(nil)}:
    field is immutable'
unknown field:
  failed: true
  message: 'exit status 1: The request is invalid: patch: Invalid value: "map[metadata:map[annotations:map[kubectl.kubernetes.io/last-applied-configuration:{\"apiVersion\":\"apps/v1\",\"kind\":\"Deployment\",\"metadata\":{\"annotations\":{},\"name\":\"app\",\"namespace\":\"NS\"},\"spec\":{\"paused\":true,\"selector\":{\"matchLabels\":{\"app\":\"one\"}},\"template\":{\"metadata\":{\"labels\":{\"app\":\"one\"}},\"spec\":{\"containers\":[{\"image\":\"example.test/app:1\",\"imagePolicy\":\"Always\",\"name\":\"main\"}]}}}}\n]]
    spec:map[template:map[spec:map[]]]]": strict decoding error: unknown field "spec.template.spec.containers[0].imagePolicy"'
