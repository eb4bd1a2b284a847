image: rehearse.test/widget:1
# The resources that the controller lists and watches.
watches:
  - v1/services
