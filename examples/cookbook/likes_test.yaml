policies_file: likes.yaml
defaults: {action: like_post, subject: u1, attrs: {trust: 1}}
tests:
  - name: a promotion keeps the likes already given
    steps:
      - {repeat: 50, expect: {allowed: true}}
      - {expect: {allowed: false}}
      - {attrs: {trust: 2}, expect: {allowed: true, remaining: 24}}
      - {attrs: {staff: true}, repeat: 120, expect: {allowed: true, remaining: null}}

  - name: undoing a like returns it, once
    steps:
      - {id: post-1, expect: {remaining: 49}}
      - {id: post-2, expect: {remaining: 48}}
      - {op: refund, id: post-1, repeat: 2, expect: {remaining: 49}}
