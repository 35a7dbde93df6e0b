# The secrets are admin-secret and reports-secret. Hash your own with -hash.
principals:
  - name: admin
    secret-hash: $2a$10$R60YU23ynk/02jujs9DKSOUA3cBONsgiDFjpgNnZBj5UZXybPovIm
    roles: [owner]
  - name: reports
    secret-hash: $2a$10$mGRCcLGJhWAplKtEnNahnuisaYeoD0McXfdjiweYCHjtxqPNUaBsK
    roles: [sales-reader]

roles:
  - name: owner
    grants:
      - catalog: "*"
        privileges: [admin]
  - name: sales-reader
    grants:
      - catalog: lake
        namespace: [sales]
        table: orders
        privileges: [read]
