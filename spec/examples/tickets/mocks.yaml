# Made-up answers, so that the example runs without a key. They are not those of a real model.
Short.sort:
  - {match: charged twice, result: {queue: billing, reply: We will refund the second charge today.}, usage: &short {inputTokens: 41, outputTokens: 20}}
  - {match: 99%, result: {queue: technical, reply: Thank you for your message.}, usage: *short}
  - {match: email address, result: {queue: account, reply: Open Settings and choose Email.}, usage: *short}
  - {match: error 500, result: {queue: billing, reply: Thank you for your message.}, usage: *short}
  - {match: order 1187, result: {queue: billing, reply: We will email the receipt today.}, usage: *short}
  - {match: locked out, result: {queue: technical, reply: Thank you for your message.}, usage: *short}
  - {match: crashes, result: {queue: technical, reply: Thank you for your message.}, usage: *short}
  - {match: renews, result: {queue: billing, reply: We will cancel the plan today.}, usage: *short}
  - {match: signed in as me, result: {queue: account, reply: We will sign out all devices now.}, usage: *short}
  - {match: 2 TB, result: {queue: billing, reply: Thank you for your message.}, usage: *short}
  - {match: Safari, result: {queue: account, reply: Thank you for your message.}, usage: *short}
  - {match: former colleague, result: {queue: billing, reply: Thank you for your message.}, usage: *short}
Detailed.sort:
  - {match: charged twice, result: {queue: billing, reply: We will refund the second charge today.}, usage: &detailed {inputTokens: 88, outputTokens: 26}}
  - {match: 99%, result: {queue: technical, reply: An engineer will look at your uploads within the hour.}, usage: *detailed}
  - {match: email address, result: {queue: account, reply: Open Settings and choose Email. We will send a link to confirm.}, usage: *detailed}
  - {match: error 500, result: {queue: technical, reply: An engineer will repair the page and tell you when it works.}, usage: *detailed}
  - {match: order 1187, result: {queue: billing, reply: We will email the receipt today.}, usage: *detailed}
  - {match: locked out, result: {queue: account, reply: We will send you a link to reset your password.}, usage: *detailed}
  - {match: crashes, result: {queue: technical, reply: Please send us the crash report so that we can find the cause.}, usage: *detailed}
  - {match: renews, result: {queue: billing, reply: We will cancel the plan today. You will not be charged again.}, usage: *detailed}
  - {match: signed in as me, result: {queue: account, reply: We will sign out all devices now and send you a reset link.}, usage: *detailed}
  - {match: 2 TB, result: {queue: technical, reply: Thank you for your message.}, usage: *detailed}
  - {match: Safari, result: {queue: technical, reply: An engineer will test the button in Safari today.}, usage: *detailed}
  - {match: former colleague, result: {queue: account, reply: Tell us their address and we will remove them today.}, usage: *detailed}
Judge.judge:
  - {match: Thank you for your message, result: {reason: It names no next step., helpful: false}, usage: &judge {inputTokens: 60, outputTokens: 15}}
  - {result: {reason: It says what happens next., helpful: true}, usage: *judge}
