action: credit.issue
url: http://127.0.0.1:8471/credit
policy: store-credit
